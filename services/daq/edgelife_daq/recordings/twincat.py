"""TwinCAT Scope's text export: a row for each property of the channels, and then the samples.

Each channel has a column of times in milliseconds before it, or all share the first.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgelife.errors import UserError
from edgelife.tables.layout import HEAD_ROWS, Column
from edgelife_daq.recordings.contents import Contents, Group
from edgelife_daq.recordings.text import Body

_OPENING = re.compile(rb"(?:Starttime of export|StartRecord)([\t;, ])")
_LAST_LINE = re.compile(rb"(?m)^EOF.*")
_LEAST_FILETIME = 1e16
"""With full timestamps, the times count tenths of a microsecond since 1601."""


def separator_of(head: Sequence[bytes]) -> str | None:
    """None if the file is not Scope's."""
    return next((found[1].decode() for found in map(_OPENING.match, head[:4]) if found), None)


def read(path: Path, head: Sequence[bytes], scale: float, separator: str) -> Contents:
    lines = (line.decode("utf-8-sig", errors="replace") for line in head[:HEAD_ROWS])
    rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
    above = next((n for n, row in enumerate(rows) if re.match(r"-?\d", row[0])), 0)
    header = {row[0].partition("[")[0]: dict(enumerate(row)) for row in rows[2:above]}
    if "Name" not in header:
        raise UserError(f"{path} has no samples, or no row of names; export it with its header")
    names, units = header["Name"], header.get("Unit", {})
    is_paired = names.get(2) == "Name"
    by_rate = defaultdict(list)
    for at in range(1, len(names), 1 + is_paired):
        if names[at]:
            by_rate[header.get("SampleTime", {}).get(at, at) if is_paired else ""].append(at)

    width = max(map(len, rows[above:]))
    columns = [Column(at, f"{names.get(at, '')} {at + 1}") for at in range(width)]
    body = Body(path, sum(map(len, head[:above])), above + 1, separator, width, columns)
    sample = body.table(b"".join(head[above:HEAD_ROWS]), body.line)
    body = replace(body, decimal_comma="," in sample.decimal_marks, interruptions=_LAST_LINE)
    time_unit = "100ns" if float(rows[above][0].replace(",", ".")) > _LEAST_FILETIME else "ms"
    groups = []
    for own in by_rate.values():
        read_own = replace(body, numbers=[columns[at] for at in (own[0] - 1, *own)]).read
        own_names = ["time", *(names[at] for at in own)]
        own_units = [time_unit, *(units.get(at, "").replace("(None)", "") for at in own)]
        groups.append(Group(own_names, own_units, None, round(len(head) * scale), read_own, False))
    return Contents(groups)
