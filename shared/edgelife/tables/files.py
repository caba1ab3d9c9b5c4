"""Turns a delimited file or a workbook into a `Table`."""

import csv
import gzip
import logging
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path

import fastexcel
import polars as pl

from edgelife.errors import UserError
from edgelife.tables.layout import HEAD_ROWS, Column, find_layout, find_separator, split_rows
from edgelife.tables.table import Table

log = logging.getLogger(__name__)

MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
MAX_LINE_CHARACTERS = 1_000_000

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LINE = "line"
_FOOTER = r"(?i)(grand )?(totals?|sum|average|mean):?|```"


def read_table(path: Path | str) -> Table:
    """Reads delimited UTF-8 text, also gzipped, or a workbook. Raises `UserError`.

    Of a workbook with several sheets of numbers, name one as `wear.xlsx#March`.
    """
    path = Path(path)
    name, _, sheet = path.name.rpartition("#")
    separator = ""
    with _refusing_unreadable(path):
        if name.lower().endswith(_WORKBOOKS):
            grid = _read_workbook(path.with_name(name), sheet)
        elif path.suffix.lower() in _WORKBOOKS:
            grid = _read_workbook(path, None)
        else:
            grid, separator = _read_text(path)
    layout = find_layout(grid.drop(_LINE).head(HEAD_ROWS).fill_null("").rows(), path)
    rows = _without_footer(grid[layout.first_row :], path)
    table = tabulate(path, rows, layout.columns, separator)
    if not len(table):
        raise UserError(f"{path} has a header but no rows; export or save it again")
    return table


def split_grid(path: Path, lines: Iterable[str], separator: str, first_line: int) -> pl.DataFrame:
    """Cells as text, with each row's line. Unlike polars, the csv module forgives an inch mark."""
    rows = split_rows(lines, separator)
    parts, height, width = [pl.DataFrame(schema={_LINE: pl.Int64})], 0, 1
    while batch := list(islice(rows, 2000)):
        starts, cells = zip(*batch, strict=True)
        height, width = height + len(cells), max(width, *map(len, cells))
        _check_size(path, height, width)
        columns = enumerate(zip_longest(*cells))
        texts = [pl.Series(str(at), column, pl.String) for at, column in columns]
        parts.append(pl.DataFrame([pl.Series(_LINE, starts) + first_line - 1, *texts]))
    return pl.concat(parts, how="diagonal", rechunk=True)


def tabulate(path: Path, grid: pl.DataFrame, columns: Sequence[Column], separator: str) -> Table:
    """The grid's filled rows, under these columns. A value under none of them is a mistake."""
    lines = grid[_LINE]
    padded = (each.fill_null("") for each in grid.drop(_LINE))
    cells = dict(enumerate(each.str.strip_chars("\0").str.strip_chars() for each in padded))
    empty = pl.repeat("", len(lines), eager=True)
    named = pl.DataFrame({str(c.position): cells.pop(c.position, empty) for c in columns})
    for at, unnamed in cells.items():
        if len(strays := lines.filter(unnamed != "")):
            cure = "name it, or put quotes around a value that holds the separator"
            row = grid.filter(lines == strays[0]).drop(_LINE).row(0)
            if separator == "," and _has_split_number(row, at):
                cure = (
                    "a comma seems to be both the separator and the decimal mark, so save the "
                    "file with semicolons between values, or with decimal points"
                )
            raise UserError(
                f"{path}, line {strays[0]}: column {at + 1} has a value but no name; {cure}"
            )
    filled = named.select(pl.any_horizontal(pl.all() != "")).to_series()
    return Table(path, columns, named.filter(filled), lines.filter(filled).to_numpy())


def _has_split_number(cells: Sequence[str | None], stray: int) -> bool:
    """Whether the stray cell could be half of a number, in a row where none has decimals."""
    has_decimals = any(re.fullmatch(r" *[-+]?\d*[.,]\d+ *", cell or "") for cell in cells)
    return not has_decimals and bool(re.fullmatch(r"-?\d+([eE][-+]?\d+)?\s*", cells[stray] or ""))


def _without_footer(grid: pl.DataFrame, path: Path) -> pl.DataFrame:
    for row in reversed(range(max(0, grid.height - HEAD_ROWS), grid.height)):
        if text := next(filter(str.strip, filter(None, grid.drop(_LINE).row(row))), None):
            if not re.fullmatch(_FOOTER, text.strip()):
                break
            log.warning("%s, line %d: left out the row %r", path, grid[row, _LINE], text)
            return grid[:row]
    return grid


@contextmanager
def _refusing_unreadable(path: Path) -> Iterator[None]:
    """Turns the ways in which a user's file fails to open or decode into a `UserError`."""
    try:
        yield
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or xlsx') from None
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error, fastexcel.FastExcelError) as fault:
        reason = str(fault).splitlines()[0]
        raise UserError(f"{path} is damaged ({reason}); export or save it again") from None
    except OSError as fault:
        raise UserError(f"cannot read {path}: {fault.strerror or fault}; check the path") from None


def _read_text(path: Path) -> tuple[pl.DataFrame, str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        lines = iter(lambda: _whole(file.readline(MAX_LINE_CHARACTERS), path), "")
        head = list(islice(lines, HEAD_ROWS))
        separator = find_separator(head)
        return split_grid(path, chain(head, lines), separator, first_line=1), separator


def _whole(line: str, path: Path) -> str:
    if len(line) == MAX_LINE_CHARACTERS:
        raise UserError(f"{path} has a line of over {len(line):,} characters; save a row a line")
    return line


def _check_size(path: Path, height: int, width: int) -> None:
    if width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise UserError(f"{path} has over {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells; split it")


def _read_workbook(path: Path, chosen: str | None) -> pl.DataFrame:
    workbook = fastexcel.read_excel(path.read_bytes())
    names = [name for name in workbook.sheet_names if chosen in (None, name)]
    sheets = {name: _read_sheet(workbook, name, path) for name in names}
    if len(sheets) > 1:
        sheets = {name: grid for name, grid in sheets.items() if _rows_with_numbers(grid) > 1}
    if len(sheets) != 1:
        raise UserError(
            f"{path} has the sheets {', '.join(workbook.sheet_names)}; "
            f'name the one to read, like "{path.name}#{workbook.sheet_names[-1]}"'
        )
    (grid,) = sheets.values()
    return grid.with_columns(pl.int_range(1, grid.height + 1).alias(_LINE))


def _read_sheet(workbook: fastexcel.ExcelReader, name: str, path: Path) -> pl.DataFrame:
    texts = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    _check_size(path, texts.height, texts.width)
    floats = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
    # As text, fastexcel rounds numbers to nine decimals, which would zero a small variance.
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(texts.to_polars(), floats.to_polars(), strict=True)
    )


def _rows_with_numbers(grid: pl.DataFrame) -> int:
    if grid.is_empty():
        return 0
    has_number = pl.any_horizontal(pl.all().str.contains(r"^-?\d[\d.,]*$"))
    return int(grid.select(has_number.sum()).item())
