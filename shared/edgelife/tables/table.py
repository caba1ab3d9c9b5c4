"""A table of text cells that turns columns into values, or says which cell it cannot."""

import difflib
import operator
import unicodedata
from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import SupportsIndex
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife.tables import dates, numbers
from edgelife.tables.layout import Column

_YES = ["1", "1.0", "true", "yes", "y", "x"]
_NO = ["0", "0.0", "false", "no", "n"]


class Table:
    """Every method takes a column's name as loosely as `find` does, and raises `UserError`."""

    def __init__(
        self, path: Path, columns: Sequence[Column], cells: pl.DataFrame, lines: NDArray[np.int64]
    ) -> None:
        self.path = path
        self.columns = [column.name for column in columns]
        self.lines = lines
        """The line of the file, or row of the sheet, on which each row starts, from 1."""
        self._headings = {column.name: column for column in columns}
        self._cells = dict(zip(self.columns, cells.iter_columns(), strict=True))

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *names: str) -> str | None:
        """The column that goes by the first of `names` that any does, or None.

        Letter case, spaces and punctuation do not count, and the unit may be part of the name
        or left out: `Wear (µm)` is found as `wear_um` and as `wear`.
        """
        for name in names:
            if name in self._headings:
                return name
            found = [c.name for c in self._headings.values() if _key(name) in _keys(c)]
            if len(found) > 1:
                raise UserError(
                    f'{self.path}: "{name}" could be the column "{found[0]}" or "{found[1]}"; '
                    "rename one of them"
                )
            if found:
                return found[0]
        return None

    def require(self, name: str) -> str:
        """Like `find`, but a missing column is the user's mistake."""
        if found := self.find(name):
            return found
        nearest = difflib.get_close_matches(name, self.columns, n=12, cutoff=0)
        more = ", ..." if len(self.columns) > len(nearest) else ""
        raise UserError(
            f'{self.path} has no column "{name}"; its columns are {", ".join(nearest)}{more}'
        )

    def unit(self, name: str) -> str:
        """From brackets in the header or a row of units under it; empty if there is none."""
        return self._headings[self.require(name)].unit

    def holds_numbers(self, name: str) -> bool:
        """Whether at least half of the column's filled cells are meant as numbers."""
        if self._plain(name) is not None:
            return True
        cells = self._tidy(name).drop_nulls()
        return 0 < len(cells) <= 2 * numbers.look_numeric(cells).sum()

    def texts(self, name: str) -> list[str]:
        """Cells without the spaces around them; empty where the cell is."""
        return self._cells[self.require(name)].str.normalize("NFC").to_list()

    def numbers(self, name: str, *, finite: bool = True) -> NDArray[np.float64]:
        """NaN where a cell is empty or says that it has no value."""
        if (plain := self._plain(name)) is not None and "," not in self.decimal_marks:
            return plain.to_numpy(writable=True)
        cells = self._tidy(name)
        values = numbers.to_floats(cells)
        usable = values.is_finite().fill_null(False) if finite else values.is_not_null()
        self._refuse_any(
            name,
            cells.is_not_null() & ~usable,
            "is not a number; write it like -1234.5, without a unit, or leave the cell empty",
        )
        self._refuse_any(
            name,
            numbers.doubtful(cells, numbers.proven_marks([cells]) or self.decimal_marks),
            "could have a decimal mark or a thousands separator; write it like 1234 or 1.2340",
        )
        return values.to_numpy(writable=True)

    def flags(self, name: str) -> list[bool | None]:
        """Yes or no in any usual spelling; None where the cell is empty."""
        cells = self._tidy(name).str.to_lowercase().str.replace(",", ".", literal=True)
        self._refuse_any(name, ~cells.is_in(_YES + _NO), "is neither yes nor no; write 1 or 0")
        return cells.is_in(_YES).to_list()

    def times(self, name: str, zone: tzinfo | str) -> list[datetime | None]:
        """Aware times, in `zone` unless a cell gives its offset; None where the cell is empty."""
        zone = ZoneInfo(zone) if isinstance(zone, str) else zone
        cells = self._tidy(name).to_list()
        day_first = dates.day_comes_first(filter(None, cells))
        times = []
        for row, cell in enumerate(cells):
            try:
                times.append(dates.parse_time(cell, zone, day_first) if cell else None)
            except ValueError as reason:
                cure = "write it like 2024-01-31 14:30 or 2024-01-31 14:30+01:00"
                raise self.mistake(row, name, f"{reason}; {cure}") from None
        return times

    def mistake(self, row: SupportsIndex, name: str, problem: str) -> UserError:
        """An error that names the file, line, column and value, followed by `problem`."""
        name, row = self.require(name), operator.index(row)
        cell = self._cells[name][row]
        shown = repr(cell[:60]) if cell else "the empty cell"
        return UserError(f'{self.path}, line {self.lines[row]}, column "{name}": {shown} {problem}')

    def _refuse_any(self, name: str, wrong: pl.Series, problem: str) -> None:
        if wrong.any():
            raise self.mistake(wrong.arg_true()[0], name, problem)

    def _plain(self, name: str) -> pl.Series | None:
        """The column's values if all are plain numbers, as most are, which need no tidying."""
        values = self._cells[self.require(name)].cast(pl.Float64, strict=False)
        return values if 0 < len(self) == values.is_finite().sum() else None

    def _tidy(self, name: str) -> pl.Series:
        return numbers.tidy(self._cells[self.require(name)])

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that the cells prove; empty too if there is no comma to be in doubt about."""
        columns = self._cells.values()
        if not any(cells.str.contains(",", literal=True).any() for cells in columns):
            return set()
        return numbers.proven_marks(columns)


def _key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold().replace("\u03bc", "u")
    return "".join(filter(str.isalnum, folded))


def _keys(column: Column) -> set[str]:
    return {_key(column.name), _key(column.bare_name), _key(column.bare_name + column.unit)}
