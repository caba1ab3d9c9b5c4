"""What a format's module finds in a file, before any rate is settled."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from numpy.typing import NDArray

CUT_OFF = "%s is cut off; reading its whole samples"

Piece = Sequence[NDArray[Any]]
"""Consecutive values of each column of a group: numbers of any type, or times."""


@dataclass(frozen=True)
class Group:
    """Columns of one length and rate. One of them may be the time."""

    names: Sequence[str]
    units: Sequence[str]
    rate_hz: float | None
    samples: int
    read: Callable[[int], Iterator[Piece]]
    """Reads from the start, about so many samples at a time."""
    counted: bool = True
    """False if `samples` is an estimate, since only reading it all would tell."""


@dataclass(frozen=True)
class Contents:
    groups: Sequence[Group]
    cut_off: bool = False
    left_out: Sequence[str] = ()
    bare_names: Mapping[str, str] = field(default_factory=dict)
    """For a channel whose name begins with its group's, the rest."""


@dataclass(frozen=True)
class Signal:
    """One column of a format that can read any stretch of it."""

    name: str
    unit: str
    rate_hz: float | None
    samples: int
    read: Callable[[int, int], NDArray[Any]]
    """From one sample up to another."""


def grouped(signals: Iterable[Signal]) -> list[Group]:
    alike = defaultdict(list)
    for signal in signals:
        alike[signal.rate_hz, signal.samples].append(signal)
    return [
        Group([s.name for s in own], [s.unit for s in own], rate_hz, samples, partial(_read, own))
        for (rate_hz, samples), own in alike.items()
    ]


def _read(signals: Sequence[Signal], step: int) -> Iterator[Piece]:
    samples = signals[0].samples
    for start in range(0, samples, step):
        yield [signal.read(start, min(start + step, samples)) for signal in signals]
