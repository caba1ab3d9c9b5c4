"""Times the API with 1,000 machines of 12 tools, while each sends a status every second.

Run it with `python -m tests.benchmarks.board`.
"""

import asyncio
import random
import time

import httpx
import numpy as np
from msgspec.structs import replace

from edgelife import wire
from edgelife.messages import Interval
from edgelife.topics import STATUS
from tests.support.statuses import alarm, estimate, plant_of, served, status

MACHINES = [f"lathe-{number}" for number in range(1000)]
TOOLS = [f"T{number}" for number in range(1, 13)]
ROUNDS = 60

# What each page asks for at once, every time that it refreshes.
PAGES = {
    "edges": ["plant", "edges?limit=50", "alarms?waiting=true&limit=3"],
    "search": ["plant", "edges?limit=50&search=lathe-1+t4", "alarms?waiting=true&limit=3"],
    "one edge": ["plant", "edges?machine=lathe-7&tool=T4", "machines/lathe-7"],
    "pick list": ["plant", "due?limit=200&before=2100-01-01T00:00"],
    "machines": ["plant", "machines?limit=50"],
    "largest page of the API": ["edges?limit=500&offset=11500"],
}


def measure():
    """By page: the 95th percentile of a refresh in clock ms, and in CPU ms with the client's."""
    with (
        served(plant_of(*MACHINES, tools=TOOLS)) as board,
        httpx.Client(base_url=f"{board.url}/api/", trust_env=False, timeout=60) as client,
    ):
        statuses = _statuses()
        board.update(*statuses)
        feeding = asyncio.run_coroutine_threadsafe(_feed(board.view, statuses), board.loop)
        times = {
            page: np.percentile([_refresh(client, paths) for _ in range(ROUNDS)], 95, axis=0)
            for page, paths in PAGES.items()
        }
        feeding.cancel()
    return times


def _statuses():
    chance = random.Random(0)

    def edge(machine, tool):
        left_s = chance.uniform(10, 5000)
        soon = Interval(4 * left_s, 3 * left_s, 6 * left_s)
        return estimate(
            machine, tool, left_s, wear_um=120.0, parts=soon, change_in_s=soon, due_in_s=soon.low
        )

    return [
        status(name, *(edge(name, tool) for tool in TOOLS), alarms=[alarm("change_soon", "T4")])
        for name in MACHINES
    ]


async def _feed(view, statuses):
    payloads = [wire.encode(each) for each in statuses]
    while True:
        for tenth in range(10):
            due_s = time.monotonic() + 0.1
            for payload in payloads[tenth::10]:
                now_ns = time.time_ns()
                view.update(replace(wire.decode(STATUS, payload), seq=now_ns, time_ns=now_ns))
            await asyncio.sleep(due_s - time.monotonic())


def _refresh(client, paths):
    began = np.array([time.perf_counter(), time.process_time()])
    for path in paths:
        client.get(path).raise_for_status()
    return 1000 * ([time.perf_counter(), time.process_time()] - began)


if __name__ == "__main__":
    for page, (clock_ms, cpu_ms) in measure().items():
        print(f"{page}: p95 {clock_ms:.0f} ms, of which CPU {cpu_ms:.0f} ms")
