"""Parquet: a column for each channel, and perhaps one for the time."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from edgelife.tables.layout import split_unit
from edgelife_daq.recordings.contents import Contents, Group, Piece

_PANDAS_ROW_NUMBERS = "__index_level_0__"
_VALUES_AT_ONCE = 8_000_000
"""Each slice decodes its row groups afresh, so it is best no smaller than one of them."""


def read(path: Path) -> Contents:
    table = pl.scan_parquet(path.resolve(), glob=False)
    schema = table.collect_schema()
    kept = [name for name, kind in schema.items() if name != _PANDAS_ROW_NUMBERS and _is_kept(kind)]
    if not kept:
        return Contents([])
    samples = table.select(pl.len()).collect().item()
    names, units = zip(*map(split_unit, kept), strict=True)
    signals = table.cast({pl.Boolean: pl.Int8, pl.Decimal: pl.Float64})
    group = Group(names, units, None, samples, partial(_pieces, signals, kept, samples))
    return Contents([group], left_out=[name for name in schema if name not in kept])


def _is_kept(kind: pl.DataType) -> bool:
    return kind.is_numeric() or kind in (pl.Boolean, pl.Datetime, pl.Duration)


def _pieces(
    table: pl.LazyFrame, names: Sequence[str], samples: int, columns: Sequence[int], step: int
) -> Iterator[Piece]:
    wanted = table.select(pl.selectors.by_name([names[at] for at in columns]))
    rows = max(step, _VALUES_AT_ONCE // len(columns))
    for start in range(0, samples, rows):
        for frame in wanted.slice(start, rows).collect().iter_slices(step):
            yield [column.to_numpy() for column in frame]
