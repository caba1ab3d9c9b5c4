"""Finds the table in the first rows of a file: its separator, its header and where data starts."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from edgelife.errors import UserError
from edgelife.tables.numbers import MISSING

HEAD_ROWS = 400
"""The rows that decide a layout. Titles and export details may fill up to half of them."""

Row = Sequence[str]

_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_NUMBER_OR_DATE = re.compile(rf"{_NUMBER.pattern}|\d+[-/.:]\d+[-/.:]\d[-+\d:.,TZ ]*")
_UNIT = re.compile(
    r"[-%]|[mµμunkM]?(m|s|N|Nm|V|A|W|Pa|Hz|g)|mm/(min|rev|s)|m/(min|s\^?[2²]?)|°C?|dB|rpm|min|h"
    r"|(?i:[mµμun]?s|m?v|sec(ond)?s?|volts?|newtons?|amps?|bar|deg|units?)"
)
_SPOILT_NUMBER = re.compile(r"#|(about|approx|ca|[<>~≈])?\W{0,2}\d(?!/)")
_BRACKETED = re.compile(r"(.*?) ?[(\[]([^()\[\]]*)[)\]]")


@dataclass(frozen=True, slots=True)
class Column:
    position: int
    name: str
    """As written, brackets included; `ch0`, `ch1` and so on where the file gives none."""
    unit: str = ""

    @property
    def bare_name(self) -> str:
        """The name without its unit: `Fx` for `Fx [N]`."""
        return split_unit(self.name)[0]


@dataclass(frozen=True, slots=True)
class Layout:
    columns: tuple[Column, ...]
    first_row: int
    """The index of the first row under the header."""


def split_unit(name: str) -> tuple[str, str]:
    """Parts `Fx [N]`, `Fx (N)` or `Fx / N` into name and unit. `Force (left)` is all name."""
    found = _BRACKETED.fullmatch(name)
    if found and found[1] and (name.endswith("]") or _UNIT.fullmatch(found[2])):
        return found[1], found[2]
    quantity, _, unit = name.partition(" / ")
    return (quantity, unit) if _UNIT.fullmatch(unit) else (name, "")


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row with the line on which it starts. Raises `csv.Error`."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def find_separator(lines: Sequence[str]) -> str:
    """The separator that splits the data rows and leaves the most numbers whole."""
    filled = [line for line in lines if line.strip()]
    body = filled[min(len(filled) // 2, max(len(filled) - 2, 0)) :]
    words = [line for line in filled if not _NUMBER.fullmatch(line.strip())]
    if words and body[-1] not in words and not any(re.search(r"[,;\t|]", line) for line in words):
        return ";"  # one named column, in which a comma is the decimal mark
    numbers = {}
    for separator in "\t;|, ":
        rows = [cells for _, cells in split_rows(body, separator)]
        if 2 * sum(len(cells) > 1 for cells in rows) > len(rows):
            cells = (cell.strip() for row in rows for cell in row)
            numbers[separator] = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    spaced = numbers.pop(" ", 0)
    return max(numbers, key=numbers.__getitem__, default=" " if spaced else ",")


def find_layout(head: Sequence[Row], source: object) -> Layout:
    """Tells titles, header and data apart, given the first `HEAD_ROWS` rows of `source`."""
    width = max(map(len, head), default=0)
    padded = ([*map(_tidy, row), *[""] * (width - len(row))] for row in head)
    rows = {index: row for index, row in enumerate(padded) if any(row)}
    if not rows:
        raise UserError(f"{source} is empty; export or save it again")
    header, first_row = _split_header(rows)
    used = {at for index, row in rows.items() if index >= first_row for at in _filled(row)}
    units = header.pop() if _ends_with_units(header) else [""] * width
    names = _merge(header, used) if header else [""] * width
    if header:  # past the last name, a value is more likely a slip than a column
        used &= set(range(max(_filled(names), default=0)))
    columns = tuple(
        Column(at, name or f"ch{at}", units[at].strip("()[]-") or split_unit(name)[1])
        for at, name in enumerate(names)
        if name or at in used
    )
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            raise UserError(f'{source} has {count} columns named "{name}"; give each its own name')
    return Layout(columns, first_row)


def _tidy(cell: str) -> str:
    cell = " ".join(unicodedata.normalize("NFC", cell).split())
    return cell.removeprefix("# ")


def _filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if cell]


def _is_value(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))


def _split_header(rows: dict[int, list[str]]) -> tuple[list[list[str]], int]:
    """The run of label rows just above the data, and the index of the row after them.

    A label is a word in a column that holds numbers or dates further down.
    """
    body = list(rows.values())[len(rows) // 2 :]
    valued = [at for at, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells)]
    size = {index: len(_filled(row)) for index, row in rows.items()}
    with_values, with_labels = [], set()
    for index, row in rows.items():
        cells = [row[at] for at in valued if row[at].lower() not in MISSING]
        if any(map(_is_value, cells)):
            with_values.append(index)
        if not all(map(_is_value, cells)):
            with_labels.add(index)
    headings = sorted(with_labels.difference(with_values))
    body_size = max(len(_filled(row)) for row in body)

    def is_export_detail(index: int) -> bool:  # such as "Rate, 1000"
        above = max((size[at] for at in headings if at < index), default=0)
        below = max((size[at] for at in headings if at > index), default=0)
        if index in with_labels:
            return below >= size[index] or max(above, size[index]) < body_size
        return below > max(above, size[index])

    first_values = next((index for index in with_values if not is_export_detail(index)), None)
    if first_values is None:
        widest = max(size, key=size.__getitem__)
        return [rows[widest]], widest + 1
    last = max((index for index in headings if index < first_values), default=None)
    if last is None:
        return [], first_values
    if last - 1 in headings and _is_mistyped(rows[last], rows[last - 1], valued):
        last -= 1
    first = last
    if last + 1 in rows and set(rows[last + 1]) <= {"", "-"}:
        last += 1  # a row of units that names none
    while size.get(first - 1, 0) >= min(2, body_size) and first - 1 not in with_values:
        first -= 1
    if first == last and size.get(first - 1) == size[last] and _are_units(rows[last]):
        first -= 1  # an oscilloscope names its channels 1, 2 and so on
    if first == last and 2 * size[last] <= body_size and _filled(rows[last]) == [0]:
        return [], first_values  # a title over columns that have no names
    return [rows[index] for index in range(first, last + 1)], last + 1


def _are_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row if cell)


def _is_mistyped(row: Row, above: Row, valued: Sequence[int]) -> bool:
    """Whether a row of labels under a whole header is really data, such as "about 3"."""
    names = [name for name in above if name]
    is_whole = len(set(names)) == len(names) and set(_filled(above)) >= {*_filled(row), *valued}
    return is_whole and all(_SPOILT_NUMBER.match(row[at]) for at in valued if row[at])


def _mostly_values(cells: Row) -> bool:
    present = [cell for cell in cells if cell.lower() not in MISSING]
    return bool(present) and 2 * sum(map(_is_value, present)) >= len(present)


def _ends_with_units(header: Sequence[Row]) -> bool:
    if len(header) < 2:
        return False
    cells = [cell for cell in header[-1] if cell]
    units = [cell for cell in cells if cell[0] in "([" or _UNIT.fullmatch(cell)]
    return 2 * len(units) >= len(cells) and len(_filled(header[-2])) >= len(units)


def _merge(header: Sequence[Row], used: set[int]) -> list[str]:
    """The lowest row's names, prefixed by as many merged cells above as make them distinct."""
    names = list(header[-1])
    for groups in reversed(header[:-1]):
        needed = [name for at, name in enumerate(names) if name or at in used]
        if len(set(needed)) == len(needed):
            return [name or group for name, group in zip(names, groups, strict=True)]
        group = ""
        for at, name in enumerate(names):
            group = groups[at] or group
            names[at] = f"{group} {name}".strip() if name else groups[at]
    return names
