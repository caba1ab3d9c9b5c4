"""A typed sheet of wear measurements, as inspections."""

import logging
import re
from datetime import UTC, datetime, tzinfo
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgelife import units
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Inspection
from edgelife.plant import Plant
from edgelife.plant.schema import UNKNOWN_TOOL
from edgelife.tables import Table, dates, read_table
from edgelife_cli.options import typed_zone

_WEAR = re.compile(r"wear|vb|flute", re.IGNORECASE)
_UNIT = re.compile(r"(?<![a-z])(?:(um|[µμ]m|micron|mm)s?(?![a-z])|(in)(?:ch|ches)?\W*$)", re.I)
"""A closing "in" is inches; that of "wear in mm" is not."""
_NO_READING = re.compile(
    r"mm\s*[2²]|limit|criteri|allow|target|rate|type|mode|crater|notch|offset|%"
    r"|\bcomp(ens|\b)|notes?\b|comment|remark|flute\W*(length|diam)"
    r"|^\W*((no|number)\W+(of )?)?flutes?\W*(no|nr|number|count)?\W*$",
    re.IGNORECASE,
)
"""Headings that speak of wear or flutes, but over no length of flank wear."""
_CLOCK = re.compile(r"(?:1899-12-3[01][ T])?(\d{1,2}:.*)")
"""A workbook keeps a time of day on its day zero."""

log = logging.getLogger(__name__)


class _Occasion(NamedTuple):
    machine: str
    tool: str
    at_ns: int
    removed: bool


def read_inspections(
    path: Path, plant: Plant, by: str, machine: str | None, tool: str | None, unit: str | None
) -> dict[int, Inspection]:
    """By line of the file. A mistake anywhere refuses the whole sheet, before anything is sent."""
    table = read_table(path)
    machines = _column_or_flag(table, "machine", machine)
    tools = _column_or_flag(table, "tool", tool)
    when = table.find("time", "date time", "date and time", "timestamp", "measured", "at", "date")
    if when is None:
        raise UserError(f"{path} needs a `time` column, so that each reading finds its edge")
    times = _times(table, when, typed_zone(plant))
    taken_out = next((name for name in table.columns if "removed" in name.casefold()), None)
    removed = table.flags(taken_out) if taken_out else [False] * len(table)
    wear_um = _wear_um(table, unit)
    known = {name.casefold(): name for name in plant.machines}

    readings: dict[_Occasion, tuple[int, list[float]]] = {}
    for row, line in enumerate(table.lines.tolist()):
        flutes_um = tuple(float(each[row]) for each in wear_um if not np.isnan(each[row]))
        if not flutes_um:
            continue
        if (time := times[row]) is None or not (time.hour or time.minute or time.second):
            raise table.mistake(row, when, "needs a date and a time of day; midnight is 00:01")
        typed = machines[row]
        name = typed if typed in plant.machines else known.get(typed.casefold())
        if name is None:
            problem = f"the plant has no machine {typed!r}" if typed else "no machine"
            listing = ", ".join(list(plant.machines)[:20])
            raise UserError(f"{path}, line {line}: {problem}; name one of {listing}")
        at_ns = round(time.timestamp()) * SECOND_NS
        listed = plant.machines[name].tool_name(tools[row])
        if not tools[row] and listed == UNKNOWN_TOOL:
            raise UserError(f"{path}, line {line}: no tool; name one in every row")
        # Where each flute has a row, they are one inspection: else the last would hide the worst.
        occasion = _Occasion(name, listed, at_ns, bool(removed[row]))
        readings.setdefault(occasion, (line, []))[1].extend(flutes_um)
    if not readings:
        raise UserError(f"{path} holds no wear readings")
    return {line: _inspection(each, flutes, by) for each, (line, flutes) in readings.items()}


def _inspection(occasion: _Occasion, flutes_um: list[float], by: str) -> Inspection:
    """Its id comes of the reading alone, so that a sheet can be entered again as it grows."""
    fields = occasion._asdict() | {"flutes_um": tuple(round(each, 6) for each in flutes_um)}
    command_id = sha256(repr(fields).encode()).hexdigest()[:16]
    return Inspection.issue(str(fields.pop("machine")), by, command_id, **fields)


def _column_or_flag(table: Table, name: str, given: str | None) -> list[str]:
    if column := table.find(name, *(f"{name} {word}" for word in ("no", "number", "id", "name"))):
        return [each or given or "" for each in table.texts(column)]
    if given is None:
        raise UserError(f"{table.path} has no `{name}` column; add one, or give --{name}")
    return [given] * len(table)


def _times(table: Table, when: str, zone: tzinfo) -> list[datetime | None]:
    """The date may have a column of its own, beside the time of day."""
    clocks = [_CLOCK.fullmatch(cell) for cell in table.texts(when)]
    if not (table.find("date") and any(clocks)):
        return table.times(when, zone)
    times = []
    for row, (day, clock) in enumerate(zip(table.times("date", UTC), clocks, strict=True)):
        try:
            times.append(day and clock and dates.parse_time(f"{day.date()} {clock[1]}", zone, None))
        except ValueError as reason:
            raise table.mistake(row, when, f"{reason}; write it like 14:30") from None
    return times


def _wear_um(table: Table, unit: str | None) -> list[list[float]]:
    """A column for each flute."""
    names = [name for name in table.columns if _WEAR.search(name) and not _NO_READING.search(name)]
    if not names:
        raise UserError(f"{table.path} has no wear column; head each with wear, VB or flute")
    columns = []
    for name in names:
        stated = _UNIT.search(f"{name} {table.unit(name)}")
        if not (stated or unit):
            raise UserError(
                f"{table.path}: {name} has no unit; head it `{name} (mm)`, or give --unit"
            )
        scale = units.WEAR_UM[(stated[1] or stated[2]).casefold() if stated else str(unit)]
        columns.append((table.numbers(name) * scale).tolist())
        for row, value_um in enumerate(columns[-1]):
            try:
                units.plausible_wear_um(value_um)
            except ValueError as slip:
                raise table.mistake(row, name, f"cannot be right: {slip}") from slip
    log.info("wear is read from: %s", ", ".join(names))
    return columns
