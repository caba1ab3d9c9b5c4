"""Numbers as people type them: either decimal mark, and no guess at what 1,234 means."""

from collections.abc import Iterable

import polars as pl

MISSING = frozenset(["", "-", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "none", "null"])
"""The ways, in lower case, of saying that a cell has no value."""

_MAYBE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_PLAIN_GROUPINGS = ((",", r"\.\d+"), (r"\.", r",\d+"), ("[ ']", r"([.,]\d+)?"))
"""Thousands separators, each with the ending that leaves no doubt about it."""


def tidy(cells: pl.Series) -> pl.Series:
    """Cells in plain digits and signs, with null for those that have no value."""
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-")
    for thousands, decimals in _PLAIN_GROUPINGS:
        grouped = cells.str.contains(rf"^[-+]?\d{{1,3}}({thousands}\d{{3}})+{decimals}$")
        if grouped.any():
            cells = cells.str.replace_all(thousands, "").zip_with(grouped, cells)
    return cells.set(cells.str.to_lowercase().is_in(list(MISSING)), None)


def look_numeric(cells: pl.Series) -> pl.Series:
    """Also (3.5) and 12 mm, which are better refused by name than taken for words."""
    meant = cells.str.contains(r"^[-+(]?\d[\d.,' ]*[-)]?( ?\p{L}{1,3}| ?%)?$")
    is_date = cells.str.contains(r"^\d\d?\.\d\d?\.\d+$")
    return to_floats(cells).is_not_null() | (meant & ~is_date)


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
