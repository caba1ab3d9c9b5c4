"""A simulated machine's records, and their pace."""

import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from edgelife.messages import SECOND_NS, Block, ChangeReason, Context, NewEdge, Record, Watermark
from edgelife.plant import Machine
from edgelife_daq.simulator.machining import Move, moves, random_stream, settings_of
from edgelife_daq.simulator.sensors import DEFAULT_CHANNELS, PROCESSES, Process, Task, tasks_for


def simulator_feed(machine_id: str, machine: Machine, stop: threading.Event) -> Iterator[Record]:
    """Holds each record back until a real machine could have sent it."""
    source = settings_of(machine)
    began_ns = time.time_ns()
    head_start_ns = round((source.head_start_s or 0) * SECOND_NS)
    start_ns = began_ns - head_start_ns
    if source.start:
        start_ns = round(source.start.timestamp() * 1e6) * 1000
    speed = math.inf if source.speed == "flat_out" else source.speed

    for record in simulate(machine_id, machine, start_ns):
        ready_ns = record.time_ns
        if isinstance(record, Block):
            ready_ns = min(record.end_ns, ready_ns + round(source.block_s * SECOND_NS))
        early_ns = (ready_ns - start_ns - head_start_ns) / speed - (time.time_ns() - began_ns)
        if stop.wait(early_ns / SECOND_NS) if early_ns > 0 else stop.is_set():
            return
        yield record


def simulate(machine_id: str, machine: Machine, start_ns: int) -> Iterator[Record]:
    """The records in time order, which depend on nothing but the arguments.

    They end, with a watermark, only if the source has a `duration`. `true_wear_um` and `moves`
    give the truth behind them.
    """
    source = settings_of(machine)
    process = PROCESSES[source.process]
    tasks = tasks_for(machine.channels or DEFAULT_CHANNELS, process)
    rng = random_stream(machine_id, source, purpose="sensors")
    step_ns = int(min(source.block_s, *(task.longest_block_s for task in tasks)) * SECOND_NS)
    end_ns = start_ns + round(source.duration_s * SECOND_NS) if source.duration_s else 2**62

    for move in moves(machine_id, machine, start_ns):
        if move.start_ns >= end_ns:
            break
        yield from _announcements(machine_id, move, process)
        until_ns = min(move.end_ns, end_ns)
        for from_ns in range(move.start_ns, until_ns, step_ns):
            span_ns = from_ns - start_ns, min(from_ns + step_ns, until_ns) - start_ns
            blocks = (_block(machine_id, task, move, start_ns, span_ns, rng) for task in tasks)
            yield from sorted(filter(None, blocks), key=lambda block: block.time_ns)
    yield Watermark(machine_id, 0, end_ns, final=True)


def _announcements(machine_id: str, move: Move, process: Process) -> Iterator[Record]:
    """Like most real controls, this one does not say when the edge is in the work."""
    at_start = move.start_ns == move.end_ns
    if not move.cutting and not at_start:
        conditions = {
            "speed_rpm": float(process.speed_rpm),
            "feed_mm_min": process.feed_mm_min * move.feed,
            "feed_override_pct": 100 * move.feed,
        }
        yield Context(
            machine_id, 0, move.start_ns, move.tool, move.running, None, "O1001", move.parts,
            conditions,
        )  # fmt: skip
    if not move.running:
        reason: ChangeReason = "job_change" if at_start else "worn"
        yield NewEdge(machine_id, 0, move.start_ns, move.edge.id, "simulator", move.tool, reason)


def _block(
    machine_id: str,
    task: Task,
    move: Move,
    start_ns: int,
    span_ns: tuple[int, int],
    rng: np.random.Generator,
) -> Block | None:
    """A slow task may have no sample in the span, which counts from `start_ns`."""
    first, end = (math.ceil(offset_ns * task.rate_hz / SECOND_NS) for offset_ns in span_ns)
    if first == end:
        return None
    time_ns = start_ns + round(first * SECOND_NS / task.rate_hz)
    samples = task.sample(move, time_ns, first, end - first, rng)
    return Block(
        machine=machine_id,
        seq=0,
        time_ns=time_ns,
        task=task.name,
        acquisition=start_ns // 1000,
        first=first,
        rate_hz=task.rate_hz,
        channels=task.channels,
        data=samples.data.cast("B"),
    )
