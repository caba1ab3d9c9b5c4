"""Tries a machine's source and its control once, and says what came of each."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Block, Context, Record
from edgelife.plant import Machine
from edgelife.plant.signals import Channel
from edgelife.plant.simulator import SimulatorSource
from edgelife.plant.sources import Control, NiSource
from edgelife_daq.mtconnect.agent import Agent, AgentError
from edgelife_daq.mtconnect.items import MismatchError, choose_items
from edgelife_daq.mtconnect.state import ControlState
from edgelife_daq.ni.plan import plan_tasks
from edgelife_daq.simulator import simulate

_NEAR_THE_RAIL = 0.999


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    text: str
    ok: bool = True


def check_machine(machine_id: str, machine: Machine, seconds: float) -> list[Finding]:
    """A finding for each channel, and one for the control. It reads `seconds` of signals."""
    findings: list[Finding] = []
    match machine.source:
        case SimulatorSource():
            findings += _channels(machine_id, machine, simulate(machine_id, machine, 0), seconds)
        case NiSource() as source:
            findings += _chassis(machine_id, machine, source, seconds)
    if machine.control:
        findings += _control(machine_id, machine, machine.control)
    if not machine.live:
        return [Finding(machine_id, "has no source or control, so it takes only replays")]
    if all(finding.ok for finding in findings):
        tried = {finding.subject for finding in findings}
        findings += [
            Finding(subject, "nothing supplies it; wire it under `inputs`, or `control`", ok=False)
            for name in dict.fromkeys(filter(None, [*machine.channels, machine.load]))
            if (subject := f"{machine_id} {name}") not in tried
        ]
    return findings


def _chassis(machine_id: str, machine: Machine, source: NiSource, seconds: float) -> list[Finding]:
    subject = f"{machine_id} chassis"
    try:
        plans = plan_tasks(machine_id, source, machine.channels)
        from edgelife_daq.ni.driver import ChassisError
        from edgelife_daq.ni.feed import acquire

        try:
            # Under the service's own name, this would take the chassis from it.
            blocks = acquire(machine_id, source, plans, threading.Event(), owner="edgelife-check")
            with closing(blocks):
                return _channels(machine_id, machine, blocks, seconds)
        except ChassisError as error:
            return [Finding(subject, str(error), ok=False)]
    except UserError as mistake:
        return [Finding(subject, str(mistake), ok=False)]


def _channels(
    machine_id: str, machine: Machine, records: Iterable[Record], seconds: float
) -> list[Finding]:
    tallies: dict[str, _Tally] = {}
    start_ns = None
    for block in (record for record in records if isinstance(record, Block)):
        start_ns = block.time_ns if start_ns is None else start_ns
        if block.time_ns - start_ns >= seconds * SECOND_NS:
            break
        for name, samples in zip(block.channels, block.samples, strict=True):
            channel = machine.channels.get(name) or Channel.model_validate({})
            tallies.setdefault(name, _Tally(channel, block.rate_hz)).add(samples)
    return [tally.finding(f"{machine_id} {name}") for name, tally in tallies.items()]


@dataclass
class _Tally:
    channel: Channel
    rate_hz: float
    count: int = 0
    clipped: int = 0
    origin: float = 0.0
    """The sums are taken about the first sample, so that a large level does not hide the noise."""
    total: float = 0.0
    squares: float = 0.0

    def add(self, samples: NDArray[np.float32]) -> None:
        self.origin = self.origin if self.count else float(samples[0])
        centred = samples.astype(np.float64) - self.origin
        self.count += len(samples)
        self.total += centred.sum()
        self.squares += float(centred @ centred)
        if self.channel.range:
            low, high = self.channel.range
            margin = (high - low) / 2 * (1 - _NEAR_THE_RAIL)
            at_rail = samples >= high - margin
            if low != 0:  # a range from 0 is that of a quantity at rest there
                at_rail |= samples <= low + margin
            self.clipped += int(at_rail.sum())

    def finding(self, subject: str) -> Finding:
        mean = self.total / self.count
        noise = max(self.squares / self.count - mean**2, 0) ** 0.5
        unit, asked_hz = f" {self.channel.unit}".rstrip(), self.channel.rate_hz
        coerced = asked_hz and abs(self.rate_hz / asked_hz - 1) > 1e-6
        asked = f" (not {asked_hz:.10g})" if coerced else ""
        text = (
            f"{self.rate_hz:.10g} Hz{asked}, level {self.origin + mean:.4g}{unit}, "
            f"noise {noise:.3g}{unit}, {self.clipped / self.count:.1%} clipped"
        )
        if self.clipped:
            return Finding(subject, f"{text}; lower the gain, or check the cable", ok=False)
        if self.count > 1 and not noise > 0:
            return Finding(subject, f"{text}; there is no signal, so check the sensor", ok=False)
        return Finding(subject, text)


def _control(machine_id: str, machine: Machine, control: Control) -> Iterator[Finding]:
    subject = f"{machine_id} control"
    try:
        with closing(Agent(control.url, control.device)) as agent:
            items = choose_items(agent.devices(), control, needs_load=not machine.source)
            page = agent.current()
            agent.after(page)
    except (AgentError, MismatchError) as error:
        yield Finding(subject, f"{control.address}: {error}", ok=False)
        return
    state = ControlState(machine_id, items)
    context = [r for r in state.resume(page, time.time_ns()) if isinstance(r, Context)][-1]
    yield _reported(subject, context, machine)
    for name, level in state.levels().items():
        known, ids = not np.isnan(level), ", ".join(items.channels[name])
        text = f"from {ids}, level {level:.4g}" if known else f"{ids} has no number to give"
        yield Finding(f"{machine_id} {name}", text, known)
    if not machine.source and not items.channels:
        yield Finding(
            subject, "it has no spindle load; name a data item under `channels`", ok=False
        )


def _reported(subject: str, context: Context, machine: Machine) -> Finding:
    tool = context.tool and machine.tool_name(context.tool)
    if tool and machine.leaves_out(tool):
        tool += " (not under `tools`)"
    running = None if context.running is None else "yes" if context.running else "no"
    said = {"tool": tool, "running": running, "program": context.program, "parts": context.parts}
    said |= {name: f"{value:g}" for name, value in context.conditions.items()}
    if all(value is None for value in said.values()):
        return Finding(subject, "all is UNAVAILABLE; check the machine and its adapter", ok=False)
    text = ", ".join(f"{name} {'unknown' if it is None else it}" for name, it in said.items())
    return Finding(subject, text)
