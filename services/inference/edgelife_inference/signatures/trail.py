"""A tool's load round by round, along its odometer, and what that says of the edge in it.

The trail names no edge. Whatever is read from it is therefore right again as soon as a change
has been backdated or undone.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife_inference.signatures.wear_curve import WearCurve
from edgelife_inference.signatures.whole_cut import Floats

_MOST_POINTS, _LATEST_POINTS = 96, 16
USUAL_SCATTER, LEAST_SCATTER = 0.05, 0.02
_END, _WEIGHT = 0, 1


class Span(NamedTuple):
    """Where on the odometer an edge began, and whether it was fresh then."""

    start_s: float
    known_age: bool


class Trail(Struct, array_like=True):
    points: bytes = b""
    """Float64 rows: the odometer at the end of a round, and how many rounds the row stands for."""
    values: bytes = b""
    """Float32 rows of logarithms: the load, then each sensor's level and ripple."""
    scatter: float = USUAL_SCATTER
    """Of the load, from round to round."""
    steps: int = 0
    """How many steps from one round to the next the scatter has been measured on."""
    judged_s: float = 0.0
    """The odometer up to which drops have been dealt with."""

    def add(self, end_s: float, values: Floats, start_s: float) -> None:
        """`start_s` is where the edge in use began. A faulty channel keeps its last value."""
        points, earlier = self._since(-math.inf)
        if not np.isfinite(values).all():
            values = np.where(np.isfinite(values), values, earlier[-1] if len(points) else 0.0)
        if len(points) >= _MOST_POINTS:
            points, earlier = _thinned(points, earlier, start_s)
        self.points = points.tobytes() + np.array([end_s, 1.0]).tobytes()
        self.values = earlier.tobytes() + values.astype(np.float32).tobytes()

    def learn_scatter(self, start_s: float) -> None:
        """From a step two rounds back, which has had time to be found out as a chip."""
        loads: list[float] = self.loads(start_s)[-4:].tolist()
        if len(loads) == 4:
            self.steps += 1
            step = min(abs(loads[1] - loads[0]) / 1.13, 2.2 * self.scatter)
            self.scatter += max(0.025, 1 / (self.steps + 4)) * (step - self.scatter)
            self.scatter = max(self.scatter, LEAST_SCATTER)

    def curve(self, span: Span) -> WearCurve | None:
        """By the edge's own rounds alone; None until it has made one."""
        return _fitted(self.points, self.values, self.scatter, span)

    def loads(self, start_s: float = -math.inf) -> NDArray[np.float32]:
        return self._since(start_s)[1][:, 0] if self.values else np.empty(0, np.float32)

    def ends_s(self, last: int) -> list[float]:
        """The odometer at the end of each of its last so many rounds."""
        ends_s: list[float] = np.frombuffer(self.points)[-2 * last :: 2].tolist()
        return ends_s

    def _since(self, start_s: float) -> tuple[Floats, NDArray[np.float32]]:
        points = np.frombuffer(self.points).reshape(-1, 2)
        values = np.frombuffer(self.values, np.float32).reshape(
            len(points), -1 if self.values else 0
        )
        first = points[:, _END].searchsorted(start_s + 1e-3)
        return points[first:], values[first:]

    def without_last(self, rounds: int) -> "Trail":
        points, values = self._since(-math.inf)
        return Trail(points[:-rounds].tobytes(), values[:-rounds].tobytes(), self.scatter)


@lru_cache(maxsize=16)
def _fitted(points: bytes, values: bytes, scatter: float, span: Span) -> WearCurve | None:
    """Each round asks for it several times."""
    own, own_values = Trail(points, values)._since(span.start_s)
    if not len(own):
        return None
    ends_s, weights = own[:, _END] - span.start_s, own[:, _WEIGHT]
    return WearCurve.fit(ends_s, weights, own_values.astype(np.float64), scatter, span.known_age)


def _thinned(
    points: Floats, values: NDArray[np.float32], start_s: float
) -> tuple[Floats, NDArray[np.float32]]:
    """Halves the points of earlier edges, and joins the lightest neighbours among the rest."""
    first = int(np.searchsorted(points[:, _END], start_s + 1e-3))
    rows, own = list(np.hstack([points, values])[first // 2 :]), first - first // 2
    while len(rows) > _MOST_POINTS * 3 // 4 and len(rows) - own > 2 * _LATEST_POINTS:
        weights = np.array([row[_WEIGHT] for row in rows[own + 3 : -_LATEST_POINTS]])
        place = own + 3 + int((weights[1:] + weights[:-1]).argmin())
        pair = np.array(rows[place : place + 2])
        joined = np.average(pair, axis=0, weights=pair[:, _WEIGHT])
        joined[_WEIGHT] = pair[:, _WEIGHT].sum()
        rows[place : place + 2] = [joined]
    table = np.array(rows)
    return table[:, :2], table[:, 2:].astype(np.float32)
