"""A tool's load round by round, along its odometer, and what that says of the edge in it.

The trail names no edge. Whatever is read from it is therefore right again as soon as a change
has been backdated or undone.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from edgelife.messages import LoadTrend
from edgelife_inference.signatures.whole_cut import Floats

_MOST_POINTS = 160
_USUAL_SCATTER, _LEAST_SCATTER = 0.05, 0.02
_EDGE_SCATTER = 0.04
"""Of the load, between fresh edges."""
_MEMORY = 0.12
"""The load now is fitted over this share of the edge's age."""
_STEEPEST = 3.5
"""The most by which the load may rise faster now than it has on average."""
_RUN_IN, _RUN_IN_AGE = 0.18, 0.06
"""A new edge wears quickly at first: by about this share of its rise, in this share of its age."""
_FIRST_PART = 0.3
"""The weight of an edge's first part, which is often odd."""


class Drop(NamedTuple):
    """The load has stepped down, and stayed there."""

    at_s: float
    is_plain: bool
    """It had risen as wear makes it, and is now a fresh edge's."""


class Trail(Struct, array_like=True):
    points: bytes = b""
    """Float64 rows: the odometer at the end of a round, the logarithm of its load, a weight."""
    scatter: float = _USUAL_SCATTER
    """From round to round."""
    steps: int = 0
    """How many steps from one round to the next the scatter has been measured on."""
    judged_s: float = 0.0
    """The odometer up to which drops have been dealt with."""

    def add(self, end_s: float, load: float, start_s: float) -> None:
        """`start_s` is where the edge in use began."""
        points = self._table
        if len(points) and points[-1, 0] > start_s:
            self.steps += 1
            step = min(abs(load - points[-1, 1]) / 1.13, 2.2 * self.scatter)
            self.scatter += max(0.025, 1 / (self.steps + 4)) * (step - self.scatter)
            self.scatter = max(float(self.scatter), _LEAST_SCATTER)
        if len(points) >= _MOST_POINTS:
            points = _thinned(points, start_s)
        self.points = points.tobytes() + np.array([end_s, load, 1.0]).tobytes()

    def since(self, start_s: float) -> Floats:
        points = self._table
        return points[points[:, 0].searchsorted(start_s + 1e-3) :]

    def own_fresh(self, start_s: float) -> tuple[float, float] | None:
        """The edge's load when it went in, by its own first rounds, and the variance of that."""
        return _own_fresh(self.points, self.scatter, start_s)

    def fresh(self, start_s: float, usual: float | None) -> tuple[float, float] | None:
        """The same, drawn toward the `usual` load of the tool's fresh edges."""
        own = self.own_fresh(start_s)
        if own is None or usual is None:
            return own or (None if usual is None else (usual, _EDGE_SCATTER**2))
        gain = _EDGE_SCATTER**2 / (_EDGE_SCATTER**2 + own[1])
        return usual + gain * (own[0] - usual), gain * own[1]

    def level(self, start_s: float, but_last: int = 0) -> tuple[float, float, float] | None:
        """The load at the last round, its rise a second and its variance; None with no round."""
        points = self.since(start_s)
        if len(points) <= but_last:
            return None
        age_s = points[-1, 0] - start_s
        ends_s, loads, weights = points[: len(points) - but_last].T
        ago = (ends_s - points[-1, 0]) / age_s
        memory = max(_MEMORY, 2.5 / weights.sum())
        weights = weights * np.exp(ago / memory)
        weights[0] *= _FIRST_PART
        mean_rise = _rise(loads)
        level, slope, variance = _line(
            ago, loads, weights, self.scatter, mean_rise, 0.1 + mean_rise
        )
        return level, slope / age_s, variance / 2

    def trend(self, start_s: float, usual: float | None) -> LoadTrend | None:
        fresh, now = self.fresh(start_s, usual), self.level(start_s)
        if fresh is None or now is None:
            return None
        age_s = float(self._table[-1, 0]) - start_s
        ratio = math.exp(now[0] - fresh[0])
        if ratio < 1 + _LEAST_SCATTER:  # no news, so the edge's story need not be told again
            return None
        mean_per_s = max(0.0, ratio - 1) / age_s
        per_s = min(max(ratio * now[1], (1 - _RUN_IN) * mean_per_s), _STEEPEST * mean_per_s)
        return LoadTrend(age_s, ratio - 1, ratio * math.sqrt(now[2] + fresh[1]), float(per_s))

    def step_up(self, start_s: float, jump: float, doubt: float) -> float | None:
        """By how much the load is too high to be wear, if it has been for two rounds.

        A `jump` within the round before the last is evidence enough of that round.
        """
        points = self.since(start_s)
        if len(points) < 5 or (expected := self.level(start_s, but_last=2)) is None:
            return None
        if points[-1, 1] < points[-12:-2, 1].max() + 0.04:  # it has been as high before
            return None
        level, slope, variance = expected
        before = float(points[-2, 1] - level + slope * (points[-1, 0] - points[-2, 0]))
        last = float(points[-1, 1]) - level
        scatter = self.scatter * (1 + 2 / (self.steps + 2))  # a few rounds may all have been alike
        if jump and last > max(0.16, 0.38 - jump, 2.6 * math.hypot(scatter, doubt)):
            return last
        sd = math.sqrt(scatter**2 / 2 + min(variance, scatter**2 / 3) + doubt**2)
        step = (before + last) / 2
        return step if min(before, last) > 0.1 and step > max(0.18, 3.9 * sd) else None

    def shift(self) -> float:
        """The last round's load over that of a few rounds before."""
        loads: list[float] = self._table[-8:, 1].tolist()
        return loads[-1] - sum(loads[:-3]) / (len(loads) - 3) if len(loads) > 4 else 0.0

    def drop(
        self, start_s: float, usual: float | None, known_age: bool, may_infer: bool, doubt: float
    ) -> Drop | None:
        """Each drop is given once. A doubtful one first has a few rounds to become plain."""
        points = self.since(max(start_s, self.judged_s))
        loads = points[-14:, 1].tolist()
        best, scatter = (0.0, 0, 0.0, 0.0), math.hypot(self.scatter, doubt / 3)
        for after in range(1, min(8, len(loads) - 2)):
            before = loads[-after - 4 : -after]
            high, low = sum(before) / len(before), sum(loads[-after:]) / after
            sds = (high - low) / (scatter * math.sqrt(1 / after + 1 / len(before)))
            best = max(best, (sds, after, high, low))
        sds, after, high, low = best
        if sds < 4.2 or high - low < max(0.1, 0.08 + doubt) or after < (2 if sds > 7 else 3):
            return None
        at_s = float(points[-after - 1, 0])
        earlier = Trail(self.since(start_s)[:-after].tobytes(), self.scatter)
        fresh = (earlier.fresh(start_s, usual) or (high,))[0]
        worn = earlier._table[:, 1]
        # A batch of hard stock comes at once, whereas wear has been on its way for long.
        was_wear = worn[len(worn) // 2 : max(len(worn) * 7 // 8, 2)].mean() - fresh > 0.04
        slack = 0.08 + 2 * self.scatter / math.sqrt(after)
        is_fresh = low < fresh + slack and (
            low > fresh - slack or (not known_age and usual is None)
        )
        is_plain = (
            sds > 4.8
            and high - low > 0.12 + 1.5 * doubt
            and is_fresh
            and (was_wear or low < fresh - 0.1)
        )
        if not ((is_plain and may_infer) or after >= 5):
            return None
        self.judged_s = at_s
        return Drop(at_s, bool(is_plain and may_infer))

    @property
    def _table(self) -> Floats:
        return np.frombuffer(self.points).reshape(-1, 3)


@lru_cache(maxsize=16)
def _own_fresh(points: bytes, scatter: float, start_s: float) -> tuple[float, float] | None:
    """Each round asks for it several times."""
    ends_s, loads, weights = Trail(points).since(start_s).T
    if len(loads) < 3:
        return None
    round_s = (ends_s[-1] - ends_s[0]) / (weights.sum() - 1)
    ages = np.maximum(ends_s - start_s - round_s / 2, 0) / (ends_s[-1] - start_s)
    early = max(3, int(ages.searchsorted(0.5)))
    ages, weights = ages[:early], weights[:early] / scatter**2
    weights[0] *= _FIRST_PART
    # A level, a steady rise and a run-in. The last two lean on what the whole rise implies.
    whole = _rise(loads)
    terms = np.array([np.ones(early), ages, -np.expm1(-ages / _RUN_IN_AGE)])
    expected = np.array([0.0, 0.7 * whole, _RUN_IN * whole])
    sureness = np.array([0.0, (0.05 + 0.5 * whole) ** -2, (0.01 + _RUN_IN * whole) ** -2])
    covariance = np.linalg.inv((terms * weights) @ terms.T + np.diag(sureness))
    level = covariance[0] @ (terms @ (weights * loads[:early]) + sureness * expected)
    return float(level), float(covariance[0, 0])


def _rise(loads: Floats) -> float:
    """From the first few rounds to the last few; never below 0."""
    first, last = loads[:3].tolist(), loads[-3:].tolist()
    return max(0.0, sum(last) / len(last) - sum(first) / len(first))


def _line(
    x: Floats, y: Floats, weights: Floats, scatter: float, slope: float, slope_sd: float
) -> tuple[float, float, float]:
    """The value at 0 of a line through the points, its slope, and the variance of that value.

    The slope is drawn toward the one given. A wild point counts as if it were less wild.
    """
    stiffness = (scatter / slope_sd) ** 2
    for is_robust in (False, True):
        total = float(weights.sum())
        mean_x, mean_y = float(weights @ x) / total, float(weights @ y) / total
        levers = weights * (x - mean_x)
        spread = float(levers @ x) + stiffness
        fitted = (float(levers @ y) + stiffness * slope) / spread
        if not is_robust:
            off = np.abs(y - mean_y - fitted * (x - mean_x))
            weights = weights / np.maximum(1, off / (2 * scatter))
    return mean_y - fitted * mean_x, fitted, scatter**2 * (1 / total + mean_x**2 / spread)


def _thinned(points: Floats, start_s: float) -> Floats:
    """Halves the points of earlier edges, and joins the lightest neighbours among the rest."""
    first = int(np.searchsorted(points[:, 0], start_s + 1e-3))
    rows = points[first // 2 :].tolist()
    own = first - first // 2
    while len(rows) > _MOST_POINTS * 3 // 4 and len(rows) - own > 40:
        place = min(range(own + 1, len(rows) - 20), key=lambda i: rows[i][2] + rows[i + 1][2])
        pair = np.array(rows[place : place + 2])
        weight = float(pair[:, 2].sum())
        rows[place : place + 2] = [[*(pair[:, 2] @ pair[:, :2] / weight).tolist(), weight]]
    return np.array(rows)
