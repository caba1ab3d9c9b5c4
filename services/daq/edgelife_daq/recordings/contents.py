"""What a format's module finds in a file, before any rate is settled."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgelife.errors import UserError

CUT_OFF = "%s is cut off; reading its whole samples"

Piece = Sequence[NDArray[Any]]
"""Consecutive values of some columns of a group: numbers of any type, or times."""


@dataclass(frozen=True)
class Group:
    """Columns of one length and rate. One of them may be the time."""

    names: Sequence[str]
    units: Sequence[str]
    rate_hz: float | None
    samples: int
    read: Callable[[Sequence[int], int], Iterator[Piece]]
    """Reads these columns from the start, about so many samples at a time."""
    counted: bool = True
    """False if `samples` is an estimate, since only reading it all would tell."""
    start_s: float | None = None
    """The time of the first sample, since 1970 or since the recording began."""
    pauses: Mapping[int, int] = field(default_factory=dict)
    """Before the sample with this index, so many were not recorded."""


@dataclass(frozen=True)
class Contents:
    groups: Sequence[Group]
    cut_off: bool = False
    left_out: Sequence[str] = ()
    bare_names: Mapping[str, str] = field(default_factory=dict)
    """For a channel whose name begins with its group's, the rest."""


@dataclass(frozen=True)
class Series:
    """One column of a format that can read any stretch of it."""

    name: str
    unit: str
    rate_hz: float | None
    samples: int
    read: Callable[[int, int], NDArray[Any]]
    """From one sample up to another."""
    start_s: float | None = None
    family: str = ""
    """The part of the file that holds it, such as a TDMS group or a struct."""
    is_time: bool = False


def grouped(signals: Iterable[Series]) -> list[Group]:
    """Signals of one rate and length share a clock, unless they start apart or each family has
    a time of its own."""
    alike = defaultdict(list)
    for signal in signals:
        alike[signal.rate_hz, signal.samples].append(signal)
    groups = []
    for (rate_hz, samples), each in alike.items():
        for own in _by_clock(each):
            names, units = [s.name for s in own], [s.unit for s in own]
            group = Group(names, units, rate_hz, samples, partial(_read, own))
            groups.append(replace(group, start_s=own[0].start_s))
    return groups


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Decoders of foreign formats raise every kind of error, down to a bare `Exception`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (UserError, ImportError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as fault:
        raise UserError(f"cannot read {path}: {fault.strerror}; check the path") from None
    except Exception as fault:
        reason = str(fault).partition("\n")[0][:200] or type(fault).__name__
        raise UserError(
            f"{path} is damaged, or holds what edgelife cannot read ({reason}); "
            "export it again, with its signals as ordinary numbers"
        ) from fault


def _by_clock(signals: Sequence[Series]) -> Iterable[list[Series]]:
    timed = {each.family for each in signals if each.is_time}
    earliest_s = min((each.start_s for each in signals if each.start_s is not None), default=0)
    clocks = defaultdict(list)
    for each in signals:
        late_s = 0 if each.start_s is None else each.start_s - earliest_s
        family = each.family if len(timed) > 1 and each.family in timed else None
        clocks[round(late_s * (each.rate_hz or 0)), family].append(each)
    return clocks.values()


def _read(signals: Sequence[Series], columns: Sequence[int], step: int) -> Iterator[Piece]:
    samples = signals[0].samples
    for start in range(0, samples, step):
        yield [signals[column].read(start, min(start + step, samples)) for column in columns]
