"""Signals among named matrices, as MATLAB's and HDF5's files hold them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife.messages.signals import MAX_CHANNELS
from edgelife_daq.recordings.clock import names_a_time
from edgelife_daq.recordings.contents import Contents, Series, grouped

_RATE_NAME = re.compile(r"(?i)(fs|sr|sampl(e|ing)[_ ]?(rate|freq(uency)?)|rate_hz)(_hz)?")
_MOST_COLUMNS = 20_000
MOST_ELEMENTS = MAX_CHANNELS
"""A longer cell or struct array lists events or texts, not channels."""


@dataclass(frozen=True)
class Matrix:
    """Time runs along its longer side."""

    name: str
    """With the structs or groups that hold it, as in "run.force"."""
    shape: tuple[int, ...]
    read: Callable[[tuple[int | slice, ...]], NDArray[Any]]
    unit: str = ""


def is_numeric(shape: tuple[int, ...] | None, kind: str) -> bool:
    """Whether an array of this shape and NumPy kind is a number, a vector or a matrix."""
    return shape is not None and kind in "biuf" and all(shape) and sum(n > 1 for n in shape) <= 2


def is_rate(name: str) -> bool:
    return bool(_RATE_NAME.fullmatch(name))


def contents_of(path: Path, found: Iterable[Matrix | str], cut_off: bool = False) -> Contents:
    """`found` has the bare name of whatever holds no signal.

    A number named `fs`, `sample_rate` or the like is the rate of all that stands beside it.
    """
    everything = list(islice(found, _MOST_COLUMNS + 1))
    matrices = [each for each in everything if isinstance(each, Matrix)]
    if len(everything) + sum(_channels(each) - 1 for each in matrices) > _MOST_COLUMNS:
        raise UserError(f"{path} has over {_MOST_COLUMNS:,} variables or columns; save fewer")
    rates_hz = defaultdict(set)
    for each in matrices:
        holder, _, name = each.name.rpartition(".")
        if _samples(each) == 1 and is_rate(name):
            rates_hz[holder].add(float(each.read((0,) * len(each.shape))))
    signals = [
        signal
        for each in matrices
        if _samples(each) > 1
        for signal in _signals(each, _nearest_rate_hz(each.name, rates_hz))
    ]
    return Contents(grouped(signals), cut_off, [x for x in everything if isinstance(x, str)])


def _samples(matrix: Matrix) -> int:
    return max(matrix.shape, default=1)


def _channels(matrix: Matrix) -> int:
    return sorted((1, 1, *matrix.shape))[-2]


def _nearest_rate_hz(name: str, rates_hz: dict[str, set[float]]) -> float | None:
    """With none beside or above it, the file's only rate will do."""
    while name and name not in rates_hz:
        name = name.rpartition(".")[0]
    rates = rates_hz.get(name) or set().union(*rates_hz.values())
    return next(iter(rates)) if len(rates) == 1 else None


def _signals(matrix: Matrix, rate_hz: float | None) -> Iterator[Series]:
    channels, family = _channels(matrix), matrix.name.rpartition(".")[0]
    is_time = names_a_time(matrix.name, matrix.unit)
    for channel in range(channels):
        name = matrix.name if channels == 1 else f"{matrix.name}_{channel}"
        read = partial(_column, matrix, channel)
        yield Series(name, matrix.unit, rate_hz, _samples(matrix), read, None, family, is_time)


def _column(matrix: Matrix, channel: int, start: int, stop: int) -> NDArray[Any]:
    index: list[int | slice] = [channel if length > 1 else 0 for length in matrix.shape]
    index[matrix.shape.index(_samples(matrix))] = slice(start, stop)
    return matrix.read(tuple(index))
