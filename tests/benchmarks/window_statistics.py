"""The features of one second of the reference lathe, from its blocks in main memory."""

import numpy as np

from edgelife_features.statistics import SUMMARY, features, summarise
from tests.benchmarks import lathe
from tests.benchmarks.peers.statistics import careful_numpy, scipy_stats
from tests.benchmarks.results import at_most, median_cpu_s, reported


def measure(bench):
    tasks = [blocks for second in lathe.loop() for blocks in second.values()]
    for blocks in tasks:
        for block in blocks:
            block.flags.writeable = False
    joined = [np.hstack(blocks) for blocks in tasks]

    def ours():
        return [_describe(blocks) for blocks in tasks]

    def one_read():
        return [each.max() for each in joined]

    peers = {
        "careful NumPy": lambda: list(map(careful_numpy, joined)),
        "scipy.stats": lambda: list(map(scipy_stats, joined)),
    }
    for job in peers.values():
        np.testing.assert_allclose(np.vstack(job()), np.vstack(ours()), 1e-3, 1e-3)
    spent_s = np.array(median_cpu_s(ours, one_read, *peers.values(), rounds=9))
    ours_ms, read_ms, *peers_ms = spent_s * 1000 / lathe.LOOP_S
    row = "Window statistics", ours_ms, "ms a lathe-second"
    yield at_most(*row, 1.5 * read_ms, ("one read of the samples", read_ms))
    yield from (reported(*row, peer) for peer in zip(peers, peers_ms, strict=True))


def _describe(blocks):
    summaries = np.zeros(len(blocks[0]), SUMMARY)
    summarise([(each, 0, each.shape[1]) for each in blocks], np.arange(len(summaries)), summaries)
    return features(summaries, np.zeros(len(summaries)))
