"""What a benchmark is given, what it gives back, and how it times things."""

import resource
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec import Struct


class Bench(NamedTuple):
    folder: Path
    scale: float
    brokers: str
    broker_pid: int

    def scaled(self, count):
        return max(1, round(count * self.scale))


class Row(Struct):
    """`ours`, `peer` and `target` are all in `unit`. A row with no target is only reported."""

    name: str
    ours: float | None
    peer: float | None
    unit: str
    target: float | None
    met: bool | None


class Figure(Struct):
    """A measurement that has no target, and goes into the sizing."""

    name: str
    value: float


def at_most(name, ours, unit, target, peer=None):
    return Row(name, *map(_rounded, (ours, peer)), unit, _rounded(target), bool(ours <= target))


def at_least(name, ours, unit, target, peer=None):
    return Row(name, *map(_rounded, (ours, peer)), unit, _rounded(target), bool(ours >= target))


def reported(name, ours, unit, peer=None):
    return Row(name, _rounded(ours), _rounded(peer), unit, None, None)


def median_cpu_s(*jobs, rounds=5):
    """Of each job. They take turns, so that a noisy moment falls on all of them."""
    spent_s = [[own_cpu_s(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*spent_s, strict=True)]


def own_cpu_s(job):
    began_s = time.process_time()
    job()
    return time.process_time() - began_s


def command_cpu_s(command, output):
    """Start-up included."""
    began_s = _children_cpu_s()
    with output.open("wb") as out:
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    return _children_cpu_s() - began_s


def process_cpu_s(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def _children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _rounded(value):
    return None if value is None else float(f"{value:.3g}")
