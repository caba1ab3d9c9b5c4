"""Runs one contender's chain, a process a stage, and times each process over rounds of work."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np

from edgelife import wire
from edgelife.bundle import load_bundle
from edgelife.host.kafka import Broker
from edgelife.host.kafka_reading import read_topic
from edgelife.messages import SECOND_NS, Window
from edgelife.topics import ESTIMATES, WINDOWS
from tests.benchmarks import lathe, rounds
from tests.benchmarks.results import ROUNDS, START_NS, process_cpu_s
from tests.support.plants import Shop

_QUIX = "build/quix"  # apart from .venv, since it needs an older pydantic
_KEEPING_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(31 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
"""glibc then reuses freed memory, as edgelife has it do."""


class Chain:
    """`contender` is "edgelife", or a module of `peers`. `model` is a bundle's file, or None."""

    def __init__(self, bench, contender, settings, model):
        self.shop = Shop(bench.folder / contender, settings, bench.brokers)
        self.plant, self.processes = self.shop.plant, {}
        self._contender, self._broker_pid = contender, bench.broker_pid
        if model:
            self.shop.publish("turning", load_bundle(model))
            shutil.copy(model, self.shop.folder / "model.bundle")
        asyncio.run(Broker(self.plant).prepare())
        self.shop.send([])  # which tells each machine of its model, ahead of any window

    def start(self, stage, contender=None):
        contender, environment = contender or self._contender, dict(os.environ)
        if contender == "edgelife":
            module = rounds.__name__ if "daq" in stage else "edgelife_cli"
            command = [module, "run", self.shop.file, "--stages", stage, "--metrics-port", "0"]
        else:
            command = [f"tests.benchmarks.peers.{contender}", self.shop.file, stage]
        if contender in ("tuned", "bare"):
            environment |= _KEEPING_MEMORY
        if contender == "tuned":
            environment["PYTHONPATH"] = os.pathsep.join([_QUIX, *sys.path])
        with self.log(stage).open("wb") as log:
            self.processes[stage] = subprocess.Popen(
                [sys.executable, "-m", *command], stdout=log, stderr=log, env=environment
            )

    def log(self, stage):
        return self.shop.folder / f"{stage}.log"

    def cpu_s(self):
        pids = {stage: process.pid for stage, process in self.processes.items()}
        pids["broker"] = self._broker_pid
        return {name: process_cpu_s(pid) for name, pid in pids.items()}

    async def estimates(self):
        """From the first on, as they come."""
        async for record in read_topic(Broker(self.plant), ESTIMATES, future=True):
            yield wire.decode(ESTIMATES, record.value)

    async def alive(self, work):
        """Awaits the work, but fails as soon as a process has ended."""
        work = asyncio.ensure_future(work)
        while not (await asyncio.wait([work], timeout=0.5))[0]:
            for stage, process in self.processes.items():
                assert not process.poll(), self.log(stage).read_text()[-3000:]
        return work.result()

    def time_rounds(self, let_out):
        """By process, the median CPU seconds of a round. `let_out` gives the round's end."""

        async def run():
            estimates, spent_s = self.estimates(), []
            for number in range(ROUNDS):
                before_s, waiting = self.cpu_s(), set(self.plant.machines)
                end_ns = await let_out(number)
                while waiting:
                    if (estimate := await anext(estimates)).time_ns >= end_ns:
                        waiting.discard(estimate.machine)
                spent_s.append([now_s - before_s[name] for name, now_s in self.cpu_s().items()])
            await estimates.aclose()
            return dict(zip(before_s, np.median(spent_s[1:], axis=0).tolist(), strict=True))

        spent_s = asyncio.run(self.alive(run()))
        print(self._contender, {name: round(s, 2) for name, s in spent_s.items()}, file=sys.stderr)
        return spent_s

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


@contextmanager
def chain_of(bench, contender, settings, model, stages):
    with closing(Chain(bench, contender, settings, model)) as chain:
        for stage in stages:
            chain.start(stage)
        yield chain


def cores_a_lathe(chain):
    """By process, for a chain that starts from signals."""

    async def let_out(number):
        rounds.let_out(chain.plant, number)
        return START_NS + rounds.seconds_of(number).stop * SECOND_NS

    work_s = len(chain.plant.machines) * lathe.LOOP_S
    return {name: spent_s / work_s for name, spent_s in chain.time_rounds(let_out).items()}


def features_of(chain):
    """Without the forces, which edgelife measures from their level in air."""
    kept = [channel["kind"] != "force" for channel in lathe.CHANNELS.values()]
    windows = (each for each in chain.shop.records(WINDOWS) if isinstance(each, Window))
    return {(w.machine, w.time_ns): w.values.reshape(len(kept), -1)[kept] for w in windows}


def assert_signatures_on(chain):
    """A chain that is still learning them does less work."""
    for status in chain.shop.statuses().values():
        learning = [each.edge.tool for each in status.estimates if each.learning]
        assert not learning, f"{status.machine} is still learning {learning}"


def assert_agree(ours, theirs):
    assert ours.keys() == theirs.keys(), f"{len(ours)} outputs against {len(theirs)}"
    np.testing.assert_allclose([theirs[key] for key in ours], list(ours.values()), 1e-3, 1e-3)
