"""A simulated machine's records, and their pace."""

import math
import threading
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from edgelife import clock
from edgelife.messages import SECOND_NS, Block, Record, Watermark
from edgelife.plant import Machine
from edgelife_daq.simulator.control import SimulatedControl
from edgelife_daq.simulator.mechanics import Mechanics
from edgelife_daq.simulator.plan import moves
from edgelife_daq.simulator.sensors import Samples, Sensors, tasks_for
from edgelife_daq.simulator.settings import random_stream, settings_of

_MOVES_AT_ONCE = 256
_SAMPLES_AT_ONCE = 8192


def simulator_feed(machine_id: str, machine: Machine, stop: threading.Event) -> Iterator[Record]:
    """Holds each record back until a real machine could have sent it."""
    source = settings_of(machine)
    began_ns = clock.now_ns()
    head_start_ns = round((source.head_start_s or 0) * SECOND_NS)
    start_ns = began_ns - head_start_ns
    if source.start:
        start_ns = round(source.start.timestamp() * 1e6) * 1000
    speed = math.inf if source.speed == "flat_out" else source.speed

    for record in simulate(machine_id, machine, start_ns):
        ready_ns = record.time_ns
        if isinstance(record, Block):
            ready_ns = min(record.end_ns, ready_ns + round(source.block_s * SECOND_NS))
        early_ns = (ready_ns - start_ns - head_start_ns) / speed - (clock.now_ns() - began_ns)
        if stop.wait(early_ns / SECOND_NS) if early_ns > 0 else stop.is_set():
            return
        yield record


def simulate(machine_id: str, machine: Machine, start_ns: int) -> Iterator[Record]:
    """The records in time order, which depend on nothing but the arguments.

    They end, with a watermark, only if the source has `parts` or a `duration`. `truth_of`,
    `true_wear_um` and `moves` give the truth behind them.
    """
    source = settings_of(machine)
    tasks = tasks_for(machine.channels, source, random_stream(machine_id, source, "sensors"))
    samplers = [_Sampler(machine_id, task, start_ns) for task in tasks]
    control = SimulatedControl(machine_id, source, start_ns)
    step_ns = int(min(source.block_s, *(task.longest_block_s for task in tasks)) * SECOND_NS)
    end_ns = start_ns + round(source.duration_s * SECOND_NS) if source.duration_s else 2**62

    work, now_ns, turns = moves(machine_id, machine, start_ns), start_ns, 0.0
    while batch := list(islice(work, _MOVES_AT_ONCE)):
        mechanics = Mechanics(batch, start_ns, turns)
        # A block ends where the control has news, so that no sample arrives before its context.
        for news in (news for move in batch for news in control.tell(move)):
            if news.time_ns < end_ns:
                yield from _blocks(samplers, mechanics, range(now_ns, news.time_ns, step_ns))
                yield news
                now_ns = news.time_ns
        until_ns = min(mechanics.end_ns, end_ns)
        yield from _blocks(samplers, mechanics, range(now_ns, until_ns, step_ns))
        now_ns, turns = until_ns, mechanics.end_turns
    yield Watermark(machine_id, 0, now_ns, final=True)


def _blocks(samplers: Sequence["_Sampler"], mechanics: Mechanics, starts: range) -> Iterator[Block]:
    for from_ns in starts:
        until_ns = min(from_ns + starts.step, starts.stop)
        blocks = (sampler.block_until(until_ns, mechanics) for sampler in samplers)
        yield from sorted(filter(None, blocks), key=lambda block: block.time_ns)


class _Sampler:
    """Deals a task's samples out in blocks. It makes many blocks' worth at once, for speed."""

    def __init__(self, machine_id: str, task: Sensors, start_ns: int) -> None:
        self._machine_id, self._task, self._start_ns = machine_id, task, start_ns
        self._first = 0
        self._ready: Samples = np.empty((len(task.channels), 0), np.float32)

    def block_until(self, time_ns: int, mechanics: Mechanics) -> Block | None:
        """A slow task may have no sample since its last block."""
        task, first = self._task, self._first
        count = self._index(time_ns) - first
        if not count:
            return None
        if (lacking := count - self._ready.shape[1]) > 0:
            made = first + self._ready.shape[1]
            more = min(max(lacking, _SAMPLES_AT_ONCE), self._index(mechanics.end_ns) - made)
            self._ready = np.concatenate([self._ready, task.sample(mechanics, made, more)], axis=1)
        samples, self._ready = self._ready[:, :count].copy(), self._ready[:, count:]
        self._first += count
        return Block(
            machine=self._machine_id,
            seq=0,
            time_ns=self._start_ns + round(first * SECOND_NS / task.rate_hz),
            task=task.name,
            acquisition=self._start_ns // 1000,
            first=first,
            rate_hz=task.rate_hz,
            channels=task.channels,
            data=samples.data.cast("B"),
        )

    def _index(self, time_ns: int) -> int:
        return math.ceil((time_ns - self._start_ns) * self._task.rate_hz / SECOND_NS)
