"""A typed sheet of wear measurements, as inspections."""

import re
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgelife import units
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Inspection
from edgelife.plant import Plant
from edgelife.tables import Table, read_table
from edgelife_cli.options import typed_zone

_WEAR = re.compile(r"wear|vb|flute", re.IGNORECASE)
_UNIT = re.compile(r"(?:^|[^a-z])(um|[µμ]m|mm)(?:$|[^a-z])", re.IGNORECASE)
_NO_READING = re.compile(
    r"mm\s*[2²]|limit|criteri|allow|target|rate|type|mode|crater"
    r"|^\W*((no|number)\W+(of )?)?flutes?\W*(no|nr|number|count)?\W*$",
    re.IGNORECASE,
)
"""Headings that speak of wear or flutes, but over no length of flank wear."""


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
    when = table.find("time", "date time", "timestamp", "measured", "at", "date")
    if when is None:
        raise UserError(f"{path} needs a `time` column, so that each reading finds its edge")
    times = table.times(when, typed_zone(plant))
    removed = table.flags("removed") if table.find("removed") else [False] * len(table)
    wear_um = _wear_um(table, unit)
    known = {name.casefold(): name for name in plant.machines}

    readings: dict[_Occasion, tuple[int, list[float]]] = {}
    for row, line in enumerate(table.lines.tolist()):
        flutes_um = tuple(float(each[row]) for each in wear_um if not np.isnan(each[row]))
        if not flutes_um:
            continue
        if (time := times[row]) is None or not (time.hour or time.minute or time.second):
            raise table.mistake(row, when, "needs a date and a time of day")
        name = (
            machines[row]
            if machines[row] in plant.machines
            else known.get(machines[row].casefold())
        )
        if name is None:
            raise UserError(f"{path}, line {line}: the plant has no machine {machines[row]!r}")
        at_ns = round(time.timestamp()) * SECOND_NS
        listed = plant.machines[name].tool_name(tools[row])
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
    if table.find(name) is None and given is None:
        raise UserError(f"{table.path} has no `{name}` column; add one, or give --{name}")
    return (
        [each or given or "" for each in table.texts(name)]
        if table.find(name)
        else [given or ""] * len(table)
    )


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
        scale = 1000 if (stated[1].lower() if stated else unit) == "mm" else 1
        columns.append((table.numbers(name) * scale).tolist())
        for row, value_um in enumerate(columns[-1]):
            try:
                units.plausible_wear_um(value_um)
            except ValueError as slip:
                raise table.mistake(row, name, f"cannot be right: {slip}") from slip
    return columns
