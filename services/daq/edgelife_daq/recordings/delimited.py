"""Delimited text, also gzipped: a column for each channel, with or without a header or a time."""

import re
from dataclasses import replace
from pathlib import Path

from edgelife.errors import UserError
from edgelife.tables.layout import HEAD_ROWS, find_layout, find_separator, split_rows
from edgelife_daq.recordings import twincat
from edgelife_daq.recordings.contents import Contents, Group
from edgelife_daq.recordings.text import Body, read_head

_STAMP = re.compile(r"([\d./-]{8,10}[T ])?\d\d?:\d\d:\d\d([.,]\d+)?(Z|[-+][\d:]+)?")


def read(path: Path) -> Contents:
    head, scale = read_head(path)
    if separator := twincat.separator_of(head):
        return twincat.read(path, head, scale, separator)
    # Loggers write units in any code page, and a file this size cannot simply be saved again.
    lines = [line.decode("utf-8-sig", errors="replace") for line in head[:HEAD_ROWS]]
    separator = find_separator(lines)
    rows = list(split_rows(lines, separator))
    layout = find_layout([cells for _, cells in rows], path)
    if not any(any(cells) for _, cells in rows[layout.first_row :]):
        raise UserError(f"{path} has a header but no rows; export it again")
    line = rows[layout.first_row][0]
    width = max(len(cells) for _, cells in rows[layout.first_row :])
    body = Body(path, sum(map(len, head[: line - 1])), line, separator, width, layout.columns)

    sample = body.table(b"".join(head[:HEAD_ROWS])[body.offset :], line)
    numbers = [column for column in layout.columns if sample.holds_numbers(column.name)]
    if not numbers:
        raise UserError(f"{path} has no column of numbers; export it with a column a channel")
    for column in numbers:
        sample.numbers(column.name, finite=False)  # refuses a doubtful decimal mark
    stamps = [c for c in layout.columns if _STAMP.fullmatch(sample.texts(c.name)[0])][:1]
    body = replace(body, numbers=numbers, stamps=stamps, decimal_comma="," in sample.decimal_marks)
    kept = [*stamps, *numbers]
    names, units = [column.bare_name for column in kept], [column.unit for column in kept]
    if len(set(names)) < len(names):
        names = [column.name for column in kept]
    group = Group(names, units, None, round(len(head) * scale), body.read, counted=False)
    return Contents([group], left_out=[c.name for c in layout.columns if c not in kept])
