"""1,000 machines in real time, with history and the board: delay, lag, memory and recovery."""

import asyncio
import re
import time
import urllib.request

import numpy as np
import psutil

from edgelife.host.link import link_to
from edgelife.messages import SECOND_NS
from tests.benchmarks import lathe, models
from tests.benchmarks.layouts import chain_of
from tests.benchmarks.page import SHOP_SIZES
from tests.benchmarks.results import Figure, at_most, reported

_STAGES = ("inference", "rul", "history", "fleet")
_TOOLS = 12
_SENDS_A_SECOND = 50
_STEADY_S = 35
"""Longer than the time between checkpoints."""


class Floor:
    """The first `cutting` machines each end a window every second, evenly spread over it."""

    def __init__(self, chain):
        self.chain, self.machines = chain, list(chain.plant.machines)
        self.cutting = len(self.machines)
        self.delays_s, self.estimated_ns = [], {}

    async def cut(self):
        start_ns, step_ns = time.time_ns(), SECOND_NS // _SENDS_A_SECOND
        sent = _SENDS_A_SECOND
        async with link_to(self.chain.plant) as link:
            await link.send([lathe.new_edge(name, start_ns) for name in self.machines])
            while True:
                await asyncio.sleep((start_ns + sent * step_ns - time.time_ns()) / SECOND_NS)
                # Machines do not wait for each other, so all that fell due meanwhile goes at once.
                due = range(sent, sent := (time.time_ns() - start_ns) // step_ns + 1)
                await link.send(
                    [
                        models.window(self.machines[n], n, age_s, start_ns + step * step_ns)
                        for step in due
                        for age_s, first in [divmod(step, _SENDS_A_SECOND)]
                        for n in range(first, self.cutting, _SENDS_A_SECOND)
                    ]
                )

    async def watch(self):
        async for estimate in self.chain.estimates():
            self.delays_s.append((time.time_ns() - estimate.time_ns) / SECOND_NS)
            self.estimated_ns[estimate.machine] = estimate.time_ns

    async def caught_up(self):
        """Until every machine has an estimate for a window that ended in the last two seconds."""
        while True:
            await asyncio.sleep(0.1)
            oldest_ns = min(self.estimated_ns.get(name, 0) for name in self.machines)
            if oldest_ns > time.time_ns() - 2 * SECOND_NS:
                return

    async def cores(self, seconds):
        before_s = self.chain.cpu_s()
        await asyncio.sleep(seconds)
        spent_s = {name: now_s - before_s[name] for name, now_s in self.chain.cpu_s().items()}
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


def measure(bench):
    settings = lathe.plant_settings(bench.scaled(1000), _TOOLS)
    with chain_of(bench, "edgelife", settings, models.bigru(), _STAGES) as chain:
        while not all("is ready" in chain.log(stage).read_text() for stage in _STAGES):
            asyncio.run(chain.alive(asyncio.sleep(0.2)))
        yield from asyncio.run(chain.alive(_run(Floor(chain), bench)))


async def _run(floor, bench):
    async with asyncio.TaskGroup() as group:
        tasks = group.create_task(floor.cut()), group.create_task(floor.watch())
        await floor.caught_up()
        await asyncio.sleep(bench.scaled(5))
        results = await _steady(floor, bench.scaled(_STEADY_S))
        results.append(await _recovery(floor))
        for machines in sorted(SHOP_SIZES, reverse=True):
            floor.cutting = min(machines, floor.cutting)
            await asyncio.sleep(bench.scaled(3))
            services, broker = await floor.cores(bench.scaled(4))
            results.append(Figure(f"services at {machines}", services))
            results.append(Figure(f"broker at {machines}", broker))
        for task in tasks:
            task.cancel()
    return results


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
