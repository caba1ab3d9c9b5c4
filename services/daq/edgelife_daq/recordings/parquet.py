"""Parquet: a column for each channel, and perhaps one for the time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from edgelife.tables.layout import split_unit
from edgelife_daq.recordings.contents import Contents, Group, Piece

_PANDAS_ROW_NUMBERS = "__index_level_0__"


def read(path: Path) -> Contents:
    with ParquetFile(path) as file:
        schema, samples = file.schema_arrow, file.metadata.num_rows
    kept = [field.name for field in schema if _is_time(field) or _is_signal(field)]
    left_out = [name for name in schema.names if name not in kept]
    if not kept:
        return Contents([])
    names, units = zip(*map(split_unit, kept), strict=True)
    group = Group(names, units, None, samples, partial(_pieces, path, kept))
    return Contents([group], left_out=left_out)


def _is_time(field: pa.Field) -> bool:
    return bool(pa.types.is_timestamp(field.type) or pa.types.is_duration(field.type))


def _is_signal(field: pa.Field) -> bool:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    return field.name != _PANDAS_ROW_NUMBERS and any(kind(field.type) for kind in kinds)


def _pieces(path: Path, columns: list[str], step: int) -> Iterator[Piece]:
    # Unbuffered, each column of a row group is read whole, and a row group can be the whole file.
    with ParquetFile(path, buffer_size=2**18, pre_buffer=False) as file:
        for batch in file.iter_batches(step, columns=columns, use_threads=False):
            yield [
                (each.cast(pa.int8()) if each.type == pa.bool_() else each).to_numpy(False)
                for each in batch.columns
            ]
