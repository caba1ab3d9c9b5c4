"""`edgelife features` on a gigabyte of TDMS and of CSV."""

import sys

import numpy as np
import polars as pl
from nptdms import ChannelObject, TdmsWriter

from tests.benchmarks.results import at_most, command_cost, reported
from tests.support.command_line import EDGELIFE

_PEER = [sys.executable, "-m", "tests.benchmarks.peers.files"]
_RATE_HZ = 50_000
_NAMES = [f"sensor{number}" for number in range(8)]


def measure(bench):
    samples = np.random.default_rng(0).normal(5, 2, (len(_NAMES), _RATE_HZ)).astype(np.float32)
    for kind, reader, write, times in (("TDMS", "npTDMS", _tdms, 5), ("CSV", "pandas", _csv, 2)):
        file = bench.folder / f"cut.{kind.lower()}"
        write(file, samples, 1)
        # Start-up is the cost of a file of one second.
        start_up_s = np.median([_both_cpu_s(file) for _ in range(3)], axis=0)
        write(file, samples, bench.scaled(10**9))
        whole_s = _both_cpu_s(file)
        file.unlink()
        (ours_s, peer_s), name = whole_s - start_up_s, f"`features` on 1 GB of {kind}"
        peer = f"{reader} with scipy.stats"
        yield at_most(f"{name}, after start-up", ours_s, "CPU s", peer_s / times, (peer, peer_s))
        yield reported(f"{name}, with start-up", whole_s[0], "CPU s", (peer, whole_s[1]))


def _both_cpu_s(file):
    commands = {
        file.with_name("ours"): [*EDGELIFE, "features", file, "--rate", str(_RATE_HZ)],
        file.with_name("theirs"): [*_PEER, file, str(_RATE_HZ)],
    }
    spent_s = [command_cost(command, output).cpu_s for output, command in commands.items()]
    tables = (np.loadtxt(output, delimiter=",", skiprows=1) for output in commands)
    np.testing.assert_allclose(*tables, 1e-3, 1e-3)
    return np.array(spent_s)


def _tdms(file, second, size):
    clock = {"wf_increment": 1 / _RATE_HZ}
    with TdmsWriter(file) as writer:
        for _ in range(-(-size // second.nbytes)):
            pairs = zip(_NAMES, second, strict=True)
            writer.write_segment([ChannelObject("cut", *pair, clock) for pair in pairs])


def _csv(file, second, size):
    lines = pl.DataFrame(second.T).write_csv(include_header=False, float_precision=6).encode()
    with file.open("wb") as out:
        out.write(f"{','.join(_NAMES)}\n".encode())
        for _ in range(-(-size // len(lines))):
            out.write(lines)
