"""The features of one second of the reference lathe, from its blocks in main memory."""

import numpy as np

from edgelife_features.statistics import SUMMARY, features, summarise
from tests.benchmarks import lathe
from tests.benchmarks.peers.statistics import careful_numpy, scipy_stats
from tests.benchmarks.results import at_most, median_cpu_s


def measure(bench):
    tasks = [blocks for second in lathe.loop() for blocks in second.values()]
    for blocks in tasks:
        for block in blocks:
            block.flags.writeable = False
    joined = [np.hstack(blocks) for blocks in tasks]

    def ours():
        return [_describe(blocks) for blocks in tasks]

    peers = {
        "1.5 times one read of the samples": (lambda: [each.max() for each in joined], 1.5),
        "50 times as fast as scipy.stats": (lambda: list(map(scipy_stats, joined)), 1 / 50),
        "4 times as fast as careful NumPy": (lambda: list(map(careful_numpy, joined)), 1 / 4),
    }
    jobs = [job for job, _ in peers.values()]
    for job in jobs[1:]:
        np.testing.assert_allclose(np.vstack(job()), np.vstack(ours()), 1e-3, 1e-3)
    ours_ms, *peers_ms = np.array(median_cpu_s(ours, *jobs)) * 1000 / lathe.LOOP_S
    for (name, (_, share)), peer_ms in zip(peers.items(), peers_ms, strict=True):
        unit = "ms a lathe-second"
        yield at_most(f"Window statistics: {name}", ours_ms, unit, share * peer_ms, peer_ms)


def _describe(blocks):
    summaries = np.zeros(len(blocks[0]), SUMMARY)
    summarise([(each, 0, each.shape[1]) for each in blocks], np.arange(len(summaries)), summaries)
    return features(summaries, np.zeros(len(summaries)))
