"""Finds the column that holds the time, and the rate that it shows."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgelife_daq.recordings.contents import Group, Piece

_TIME_NAME = re.compile(
    r"(?:.*/)?(?:(?:elapsed|relative|sample)[ _]?)?(?:time(?:[ _]?stamp)?|t|zeit|x_value|(seconds))"
    r"(?:[ _]?(?:in )?([mμun]?s|sec|seconds|min))?"
)
_UNIT_S = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "min": 60.0, "h": 3600.0}
_UNIT_S |= dict.fromkeys(["s", "sec", "second", "seconds"], 1.0)

_JUMP_STEPS = 2.5
"""A logger's jitter stays under this; a pause or a lost buffer does not."""


@dataclass(frozen=True)
class Clock:
    column: int
    unit_s: float
    rate_hz: float | None
    """None if the times are uneven."""

    def seconds(self, piece: Piece, origin: Piece) -> NDArray[np.float64]:
        """Since the first sample of `origin`, subtracted before any precision can be lost."""
        elapsed = piece[self.column] - origin[self.column][0]
        if elapsed.dtype.kind == "m":
            elapsed = elapsed / np.timedelta64(1, "s")
        seconds: NDArray[np.float64] = elapsed.astype(np.float64) * self.unit_s
        return seconds


def find_clock(group: Group, first: Piece, given_hz: float | None) -> Clock | None:
    """A time with no unit is in seconds if it has fractions. Whole numbers could be anything."""
    for column, (name, unit) in enumerate(zip(group.names, group.units, strict=True)):
        values = first[column]
        if values.dtype.kind in "mM":
            return _timed(column, 1.0, first)
        named = _TIME_NAME.fullmatch(name.casefold())
        if not named or values[-1] < values[0]:
            continue
        if unit_s := _UNIT_S.get(unit.casefold() or named[1] or named[2]):
            return _timed(column, unit_s, first)
        if not unit and _has_fractions(values) and np.mean(np.diff(values) >= 0) > 0.99:
            return _timed(column, 1.0, first)
    if group.names[0] == "ch0" and len(first) > 1 and not group.rate_hz:
        clock = _timed(0, 1.0, first)
        if clock.rate_hz and _is_a_ramp(first[0]) and not differs(clock.rate_hz, given_hz):
            return clock
    return None


def differs(rate_hz: float, given_hz: float | None) -> bool:
    return given_hz is not None and abs(rate_hz / given_hz - 1) > 0.01


def first_jump(seconds: NDArray[np.float64], rate_hz: float) -> int | None:
    """The first sample whose time does not follow from the one before it."""
    steps = np.diff(seconds)
    # Times with too few digits stand still for a while, and then move by their last digit.
    coarse = np.median(steps[steps > 0]) if (steps == 0).any() and (steps > 0).any() else 0
    jumps = np.flatnonzero(~((steps >= 0) & (steps <= _JUMP_STEPS * max(1 / rate_hz, coarse))))
    return int(jumps[0]) + 1 if len(jumps) else None


def _timed(column: int, unit_s: float, first: Piece) -> Clock:
    seconds = Clock(column, unit_s, None).seconds(first, first)
    if not 0 < seconds[-1] < np.inf:
        return Clock(column, unit_s, None)
    rate_hz = float((len(seconds) - 1) / seconds[-1])
    if first_jump(seconds, rate_hz) is not None:
        return Clock(column, unit_s, None)
    # Rounded times make 51200 Hz look like 51199.98: take the roundest rate that they allow.
    doubt = 2 * np.abs(seconds - np.arange(len(seconds)) / rate_hz).max() / seconds[-1] + 1e-9
    rounded = (float(f"{rate_hz:.{digits}g}") for digits in range(3, 18))
    return Clock(column, unit_s, next(hz for hz in rounded if abs(hz / rate_hz - 1) <= doubt))


def _has_fractions(values: NDArray[Any]) -> bool:
    return bool((values % 1 > 0).any())


def _is_a_ramp(values: NDArray[Any]) -> bool:
    steps = np.diff(values)
    return len(values) > 4 and _has_fractions(values) and np.ptp(steps) < 0.2 * steps.mean()
