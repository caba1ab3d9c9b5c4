"""Events, estimates and statuses as lines for a person or a program."""

import sys
import time
from collections.abc import Iterable
from datetime import datetime, tzinfo

from msgspec import Struct
from rich.table import Table
from rich.text import Text

from edgelife import wire
from edgelife.messages import SECOND_NS, Alarm, Estimate, Event, Status
from edgelife.messages.record import TICK_S
from edgelife.units import spoken_duration
from edgelife_cli.terminal import printable

_BAR = 12


def print_cloud_event(event: Event) -> None:
    sys.stdout.buffer.write(wire.encode(event) + b"\n")
    sys.stdout.flush()


def event_line(event: Event, zone: tzinfo | None) -> str:
    what = event.kind.replace("_", " ").upper()
    if event.action not in ("raised", "noted"):
        what = f"{what.lower()} {event.action}"
    return printable(f"{_clock(event.time_ns, zone)}  {what:<13}  {event.message}")


def alarm_line(alarm: Alarm) -> str:
    return printable(f"{alarm.id}  {alarm.state}  {alarm.message}")


def estimate_line(estimate: Estimate, zone: tzinfo | None) -> str:
    return printable(
        f"{_clock(estimate.time_ns, zone)}  {estimate.machine}, {estimate.edge.tool}: "
        f"age {spoken_duration(estimate.age_s)}, left {_left(estimate)}, by {estimate.method}"
    )


def shop_table(statuses: Iterable[Status]) -> Table:
    table = Table("machine", "tool", "life used", "age", "left (range)", "by", "alarms", box=None)
    for status in sorted(statuses, key=lambda each: each.machine):
        for estimate in status.estimates:
            tool = estimate.edge.tool
            alarms = [
                each.kind.replace("_", " ") for each in status.alarms if each.tool in ("", tool)
            ]
            age = spoken_duration(estimate.age_s)
            cells = (status.machine, tool, _used(estimate), age, _left(estimate), estimate.method)
            texts = [Text(printable(cell)) for cell in cells]
            table.add_row(*texts, Text(", ".join(alarms), "bold red"))
    return table


def _used(estimate: Estimate) -> str:
    if not estimate.rul_s:
        return ""
    filled = round(_BAR * estimate.age_s / (estimate.age_s + estimate.rul_s.likely or 1))
    return "#" * filled + "." * (_BAR - filled)


def _left(estimate: Estimate) -> str:
    if not (left := estimate.rul_s):
        return "unknown"
    likely, low, high = map(spoken_duration, (left.likely, left.low, left.high))
    return f"{likely} ({low} to {high})"


def _clock(time_ns: int, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(time_ns / SECOND_NS, zone):%H:%M:%S}"


def staleness(status: Status) -> str:
    """Empty unless a live machine's status is older than a running chain would let it get."""
    age_s = time.time() - status.time_ns / SECOND_NS
    if age_s < 10 * TICK_S:
        return ""
    return f"{status.machine}: this is {spoken_duration(age_s)} old; is the chain running?"


def as_plain(value: object) -> object:
    """Records travel as arrays, but a program that reads JSON wants their fields by name."""
    if isinstance(value, Struct):
        return {name: as_plain(getattr(value, name)) for name in value.__struct_fields__}
    return [as_plain(each) for each in value] if isinstance(value, tuple) else value
