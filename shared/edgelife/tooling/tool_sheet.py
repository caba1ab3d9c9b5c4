"""A tool list as a crib keeps it, as edits to the catalogue."""

import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from edgelife.errors import UserError
from edgelife.messages import EditTool, ToolSettings
from edgelife.plant import Plant
from edgelife.tables import Table, read_table
from edgelife.tooling.catalogue import MAX_ENTRIES, edited
from edgelife.tooling.wording import KEYS, Setting, parse_changes

log = logging.getLogger(__name__)

_MOST_EDITS = 50 * MAX_ENTRIES
_ALSO_HEADED = {
    "type": ("tool type",),
    "grade": ("insert grade",),
    "limit": ("wear limit", "vb limit", "vb max", "max wear"),
    "life": ("tool life",),
    "life_parts": ("tool life parts", "parts per edge", "count", "parts"),
    "price": ("edge price", "price per edge", "cost per edge"),
    "change_time": ("change", "time to change"),
    "overrun_cost": ("overrun", "cost of overrun"),
}
_KEY_BY_HEADING = {
    "".join(filter(str.isalpha, heading)): key
    for key in KEYS
    for heading in (key, *_ALSO_HEADED.get(key, ()))
}
_UNIT = re.compile(r"(.+?)(?:[(\[](.+)[)\]]|[ _](s|min|h|mm|[uμ]m))")
_PARTS = re.compile(r"parts?|pcs\.?|pieces?", re.IGNORECASE)


def read_tool_sheet(
    path: Path, plant: Plant, by: str, machines: Sequence[str] = ()
) -> dict[str, EditTool]:
    """By place in the file. A mistake anywhere raises UserError, so that nothing is sent.

    A row with no machine of its own is for each of `machines`. An empty cell changes nothing.
    """
    table = read_table(path)
    tool = table.find("tool", "tool no", "tool number", "tool id", "station", "tool name", "name")
    if tool is None:
        raise UserError(f"{path} needs a `tool` column; it has {', '.join(table.columns[:12])}")
    machine, job = table.find("machine", "machine id", "machine name"), table.find("job")
    columns = _setting_columns(table)
    if ignored := [n for n in table.columns if n not in (tool, machine, job, *columns.values())]:
        log.warning("these columns are not read: %s", ", ".join(ignored))
    cells = {key: _typed(table, name, key) for key, name in columns.items()}
    empty = [""] * len(table)
    rows = zip(
        *(table.texts(name) if name else empty for name in (tool, machine, job)), strict=True
    )
    known = {name.casefold(): name for name in plant.machines}
    unnamed = list(machines or (plant.machines if len(plant.machines) == 1 else ()))

    edits: dict[str, EditTool] = {}
    lines: dict[tuple[str, str, str], tuple[int, dict[str, Setting]]] = {}
    for row, (name, on, in_job) in enumerate(rows):
        line = int(table.lines[row])
        place = f"{path}, line {line}"
        if not name:
            raise UserError(f"{place}: no tool; name one in every row")
        try:
            changes = parse_changes({key: each[row] for key, each in cells.items() if each[row]})
            edited(ToolSettings(), changes, in_job)
        except ValueError as mistake:
            raise UserError(f"{place}: {mistake}") from mistake
        if not (on or unnamed):
            raise UserError(f"{place}: no machine; add a `machine` column, or choose a machine")
        for typed in [on] if on else unnamed:
            if (each := typed if typed in plant.machines else known.get(typed.casefold())) is None:
                listing = ", ".join(list(plant.machines)[:20])
                raise UserError(f"{place}: the plant has no machine {typed!r}; it has {listing}")
            key = each, plant.machines[each].tool_name(name), in_job
            first, said = lines.setdefault(key, (line, changes))
            if said != changes:
                raise UserError(f"{place}: line {first} gives {name} other settings")
            edit = EditTool.issue(each, by, tool=name, changes=changes, job=in_job)
            edits[place if on or len(unnamed) == 1 else f"{place}, {each}"] = edit
        if len(edits) > _MOST_EDITS:
            raise UserError(f"{path} would make over {_MOST_EDITS} edits; split it")
    return edits


def _setting_columns(table: Table) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in table.columns:
        words, unit = _heading(table, name)
        if key := _KEY_BY_HEADING.get(words):
            key = "life_parts" if key == "life" and _PARTS.fullmatch(unit) else key
            if found.setdefault(key, name) != name:
                raise UserError(f"{table.path}: {found[key]} and {name} could each be the {key}")
    if not found:
        raise UserError(f"{table.path} has no column of settings; head them {', '.join(KEYS)}")
    return found


def _heading(table: Table, name: str) -> tuple[str, str]:
    """Its letters, and its unit: in brackets, at its end, or in a row of units under it."""
    found = _UNIT.fullmatch(heading := normalize("NFKC", name).casefold())
    words, unit = (found[1], found[2] or found[3]) if found else (heading, table.unit(name))
    return "".join(filter(str.isalpha, words)), unit.strip()


def _typed(table: Table, name: str, key: str) -> list[str]:
    """Each cell as the plant file would have it, with the unit that its heading gives."""
    has_unit = KEYS[key].endswith(("_s", "_um"))
    unit = _heading(table, name)[1] if has_unit else ""
    if key in ("type", "grade") or (has_unit and not unit):
        return table.texts(name)
    values = table.numbers(name).tolist()
    return ["" if math.isnan(each) else f"{each:.12g}{unit}" for each in values]
