"""Learns a drive's lag from the tails that its cuts leave.

A drive, or the filter on its output, is a first-order lag: once the edge has left the work, the
reading keeps a fixed share of its height above idle from slice to slice.
"""

from itertools import pairwise
from math import exp, log
from statistics import linear_regression, median_high

from msgspec import Struct

from edgelife_features.engagement.idle import Idle

_FALLS_KEPT = 31
_LONGEST_FALL, _CUT_SHORT_TAIL = 100, 5
"""Slices. The second must have been seen of a tail that the next cut breaks off."""
_OVER = 0.005
"""A fall is over once two slices add no more than this share to it."""
_TELLING_STEP, _TELLING_TAIL = 5.0, 1.5
"""Rises."""
_EASED = 0.35
"""Of a fall's steepest step. A ramp keeps its slope to the end, so what comes after is tail."""
_SHORTEST_S, _LONGEST_S = 0.014, 0.6
"""A shorter lag is lost within a slice, and a longer one is a spindle that coasts."""
_AGREEMENT = 0.68, 0.45
"""Of the usual time constant, which four falls in five must reach: to begin, and to go on."""
FLUTTER = 0.03
"""Of the load, from slice to slice."""


class Tails(Struct, array_like=True):
    lag_s: float = 0.0
    """The time constant; 0 if the channel is prompt, or has not shown otherwise."""
    falls_s: list[float] = []
    """The time constants of recent falls."""
    fall: list[float] = []
    """The sizes since the reading began to fall."""
    leap: float = 0.0
    """The last step, if it took the reading most of its way up from idle."""
    fall_s: float = 0.0
    """The time constant of a fall that may yet prove to be a surge's; 0 if there is none."""

    def watch(
        self, level: float, before: float, faintest: float, idle: Idle, step_s: float
    ) -> None:
        """The reading has moved from `before`. `faintest` is the move that is a rise of 1."""
        zero, idle_size = (idle.mean, 0.0) if idle.is_force else (0.0, idle.size)
        size, size_before = abs(level - zero), abs(before - zero)
        growth = size - size_before
        if self.leap:
            self._check_leap(growth + faintest, step_s)
        is_leap = growth > _TELLING_STEP * faintest and 2 * growth > size - idle_size
        self.leap = growth if is_leap else 0.0
        if self.fall:
            self._follow_fall(size, idle_size, faintest, step_s)
        elif growth < -faintest / 2:
            self.fall = [size_before, size]

    def confirm_fall(self) -> None:
        """It was a cut's."""
        self._learn(self.fall_s)
        self.fall_s = 0.0

    def forget_fall(self) -> None:
        """It is broken off, or is a surge's, whose tail shows only how the speed settles."""
        self.fall, self.leap, self.fall_s = [], 0.0, 0.0

    def _check_leap(self, step: float, step_s: float) -> None:
        """A lagging reading that has leapt goes on rising. One that stops dead has no such lag."""
        usual_s = median_high(self.falls_s or [0.0])
        if usual_s and step < exp(-step_s / usual_s) * self.leap / 2 - FLUTTER * self.leap:
            self._learn(0.0)

    def _learn(self, shown_s: float) -> None:
        """A lag gives every fall the same tail. Tails that differ are the load's own."""
        self.falls_s = [*self.falls_s[1 - _FALLS_KEPT :], shown_s]
        ranked = sorted(self.falls_s)
        quick_s, usual_s = ranked[len(ranked) // 5], ranked[len(ranked) // 2]
        do_agree = len(ranked) > 2 and quick_s > _AGREEMENT[bool(self.lag_s)] * usual_s
        self.lag_s = usual_s if do_agree and _SHORTEST_S < usual_s < _LONGEST_S else 0.0

    def _follow_fall(self, size: float, idle_size: float, faintest: float, step_s: float) -> None:
        fall = self.fall
        fall.append(size)
        if size > min(fall) + 2 * faintest or len(fall) > _LONGEST_FALL:
            del fall[max(1, fall.index(min(fall)) - 1) :]  # these may hold the next entry
            least_tail = _CUT_SHORT_TAIL
        elif len(fall) > 3 and fall[-3] - size < _OVER * (fall[0] - size):
            least_tail = 3
        else:
            return
        self.fall, height = [], fall[0] - idle_size
        if height > _TELLING_STEP * faintest and fall[0] - fall[-1] > height / 2:
            kept = _kept(fall, _TELLING_TAIL * faintest, least_tail)
            if kept is not None:
                self.fall_s = -step_s / log(min(max(kept, 1e-9), 0.99))


def _kept(fall: list[float], least: float, least_tail: int) -> float | None:
    """The share of its height that a fall's tail keeps from one slice to the next.

    None if the tail has under `least_tail` slices, or is lower than `least`.
    """
    steps, end = [before - after for before, after in pairwise(fall)], fall[-1]
    eased = _EASED * max(steps)
    start = 1 + max(at for at, step in enumerate(steps) if step >= eased)
    if fall[start] - end < least and steps[start - 1] > (fall[0] - end) / 2:
        start -= 1  # an abrupt fall may leave the tail no slice of its own
    tail = fall[start:]
    tail = tail[:-1] if len(tail) > 5 else tail  # noise chose the last, by being high
    if len(tail) < least_tail or tail[0] - tail[-2] < least:
        return None
    kept = linear_regression(tail[:-1], tail[1:]).slope
    # No part of a fall is quicker than the lag allows.
    is_too_quick = any(
        after - end + least / 2 < 0.7 * kept * (before - end)
        for before, after in pairwise(fall[: start + 1])
    )
    return 0.0 if is_too_quick else kept
