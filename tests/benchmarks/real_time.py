"""Plants in real time, with history and the board: cost, delay, lag, memory and recovery."""

import asyncio
import re
import sys
import time
import urllib.request
from collections import deque
from itertools import product
from math import inf

import numpy as np
import psutil

from edgelife.host import kafka_lag
from edgelife.host.link import link_to
from edgelife.messages import SECOND_NS
from tests.benchmarks import lathe, models
from tests.benchmarks.layouts import chain_of
from tests.benchmarks.page import SHOP_SIZES
from tests.benchmarks.results import Figure, at_most, reported
from tests.support.plants import until

_STAGES = ("inference", "rul", "history", "fleet")
_TOOLS = 12
_SENDS_A_SECOND = 50
_STEADY_S = lathe.LOOP_S
"""The partitions' checkpoints are staggered, so that a fair share of them falls within it."""


class Floor:
    """Each machine ends a window every second, and the machines are spread evenly over it.

    They have been at work for long enough to have their signatures.
    """

    def __init__(self, chain):
        self.chain, self.machines = chain, list(chain.plant.machines)
        self.delays_s = []
        self._unanswered = {name: deque() for name in self.machines}
        self._is_on_time = False

    async def cut(self):
        step_ns, sent = SECOND_NS // _SENDS_A_SECOND, _SENDS_A_SECOND
        start_ns = time.time_ns() - (lathe.LEARNING_PARTS + 1) * lathe.LOOP_S * SECOND_NS
        async with link_to(self.chain.plant) as link:
            tools = product(self.machines, self.chain.plant.machines[self.machines[0]].tools)
            await link.send([lathe.new_edge(name, start_ns, tool) for name, tool in tools])
            while True:
                await asyncio.sleep((start_ns + sent * step_ns - time.time_ns()) / SECOND_NS)
                # Machines do not wait for each other, so all that fell due meanwhile goes at once.
                due = range(sent, sent := (time.time_ns() - start_ns) // step_ns + 1)
                windows = [w for step in due for w in self._ending(step, start_ns + step * step_ns)]
                for window in windows:
                    if window.cut_s:
                        self._unanswered[window.machine].append(window.time_ns)
                await link.send(windows)
                self._is_on_time = True

    def _ending(self, step, end_ns):
        second, place = divmod(step, _SENDS_A_SECOND)
        first, last = (len(self.machines) * at // _SENDS_A_SECOND for at in (place, place + 1))
        for n in range(first, last):
            yield models.window(self.machines[n], n % lathe.LOOP_S, second, end_ns, worn=n)

    async def watch(self):
        async for estimate in self.chain.estimates():
            unanswered = self._unanswered[estimate.machine]
            while unanswered and unanswered[0] <= estimate.time_ns:
                self.delays_s.append((time.time_ns() - unanswered.popleft()) / SECOND_NS)

    async def caught_up(self):
        """Until no window in cut has waited two seconds for its estimate."""
        while True:
            await asyncio.sleep(0.1)
            waiting_ns = [each[0] for each in self._unanswered.values() if each]
            if self._is_on_time and min(waiting_ns, default=inf) > time.time_ns() - 2 * SECOND_NS:
                return

    async def settled(self):
        """Until the history has caught up too."""
        await self.caught_up()
        await asyncio.sleep(kafka_lag.EVERY_S)
        most = 5 * len(self.machines)
        await asyncio.to_thread(until, lambda: self.lag_records() < most, "the history", every_s=1)

    async def cores(self, seconds):
        before_s = self.chain.cpu_s()
        await asyncio.sleep(seconds)
        spent_s = {name: now_s - before_s[name] for name, now_s in self.chain.cpu_s().items()}
        print({name: round(s / seconds, 3) for name, s in spent_s.items()}, file=sys.stderr)
        return sum(spent_s[stage] for stage in _STAGES) / seconds, spent_s["broker"] / seconds

    def lag_records(self):
        """The most that any service has left to read."""
        pages = (self._metrics(stage) for stage in _STAGES)
        lags = (re.findall(r"^edgelife_lag_records\S+ (\S+)", page, re.M) for page in pages)
        return max(sum(map(float, each)) for each in lags)

    def _metrics(self, stage):
        address = re.search(r"metrics are at (\S+)", self.chain.log(stage).read_text())[1]
        with urllib.request.urlopen(address, timeout=20) as response:
            return response.read().decode()


def measure_thousand(bench):
    async def timed(floor):
        return [*await _steady(floor, bench.scaled(_STEADY_S)), await _recovery(floor)]

    yield from _run(bench, bench.scaled(1000), timed)


def measure_shops(bench):
    async def timed(floor):
        floor.delays_s.clear()
        cores = await floor.cores(bench.scaled(_STEADY_S))
        return cores, 1000 * np.percentile(floor.delays_s, 99)

    for machines in SHOP_SIZES:
        apart = bench._replace(folder=bench.folder.with_name(f"shop-{machines}"))
        (services, broker), p99_ms = _run(apart, machines, timed)
        yield Figure(f"services at {machines}", services)
        yield Figure(f"broker at {machines}", broker)
        if machines == min(SHOP_SIZES):
            name = f"{machines} machines"
            yield at_most(f"{name}: inference, rul, history and fleet", services, "cores", 0.1)
            yield reported(f"{name}: from a window's end to its estimate, p99", p99_ms, "ms")


def _run(bench, machines, timed):
    async def run(floor):
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(floor.cut()), group.create_task(floor.watch())
            await floor.settled()
            results = await timed(floor)
            for task in tasks:
                task.cancel()
        return results

    settings = lathe.plant_settings(machines, _TOOLS)
    with chain_of(bench, "edgelife", settings, models.saved_bigru(bench), _STAGES) as chain:
        models.window("", 0, 0, SECOND_NS, worn=0)  # the first takes seconds to make
        while not all("is ready" in chain.log(stage).read_text() for stage in _STAGES):
            asyncio.run(chain.alive(asyncio.sleep(0.2)))
        return asyncio.run(chain.alive(run(Floor(chain))))


async def _steady(floor, seconds):
    floor.delays_s.clear()
    services, broker = await floor.cores(seconds)
    median_ms, p99_ms = 1000 * np.percentile(floor.delays_s, [50, 99])
    lag = await asyncio.to_thread(floor.lag_records)
    memories = (psutil.Process(each.pid).memory_info() for each in floor.chain.processes.values())
    name, count = "1,000 machines", len(floor.machines)
    return [
        at_most(f"{name}: from a window's end to its estimate, p99", p99_ms, "ms", 250),
        reported(f"{name}: the same, median", median_ms, "ms"),
        at_most(f"{name}: the greatest lag after {seconds} s", lag, "records", count),
        reported(f"{name}: in use by the services and the broker", services + broker, "cores"),
        at_most(
            f"{name}: the largest process", max(each.rss for each in memories) / 1e6, "MB", 500
        ),
    ]


async def _recovery(floor):
    killed_s, process = time.monotonic(), floor.chain.processes["inference"]
    process.kill()
    process.wait()
    floor.chain.start("inference")
    await asyncio.sleep(2)
    await floor.caught_up()
    name = "1,000 machines: from `kill -9` of inference until all estimates are current"
    return at_most(name, time.monotonic() - killed_s, "s", 15)
