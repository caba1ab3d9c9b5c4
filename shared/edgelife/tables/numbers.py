"""Numbers as people type them: either decimal mark, and no guess at what 1,234 means."""

from collections.abc import Iterable

import polars as pl

MISSING = frozenset(["", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "none", "null"])
"""The ways, in lower case, of saying that a cell has no value."""

_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def tidy(cells: pl.Series) -> pl.Series:
    """Cells in plain digits and signs, with null for those that have no value."""
    cell = pl.first().str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-")
    present = ~cell.str.to_lowercase().is_in(list(MISSING))
    return cells.to_frame().select(pl.when(present).then(cell)).to_series()


def to_floats(cells: pl.Series) -> pl.Series:
    """Takes a comma or a point as the decimal mark. What is no number becomes null."""
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def proven_marks(columns: Iterable[pl.Series]) -> set[str]:
    """The decimal marks of the numbers that have only one reading, such as 0,125 or 12.5."""
    marks = set()
    for cells in columns:
        sure = cells.filter(~cells.str.contains(_MAYBE_THOUSANDS) & to_floats(cells).is_not_null())
        marks |= {mark for mark in ".," if sure.str.contains(mark, literal=True).any()}
    return marks


def doubtful(cells: pl.Series, marks: set[str]) -> pl.Series:
    """Which cells may hold a thousands separator, in a file with these proven decimal marks."""
    unsure = {frozenset(","): r"\.", frozenset(".,"): "[.,]"}.get(frozenset(marks), ",")
    return (cells.str.contains(_MAYBE_THOUSANDS) & cells.str.contains(unsure)).fill_null(False)
