"""How a model's columns move together as an edge wears.

From that, the columns of a faulty channel can be filled in from the others, and an edge can be
told whose first cuts are unlike those of any life that the model learned from.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_LEAST_HEARD = 0.1
"""With less than this share of what its columns tell of wear, a model has nothing to say."""


class WearTrend(Struct, frozen=True):
    """All values are scaled, with NaN where a cell is empty."""

    slopes: tuple[float, ...]
    """How far each column moves in a whole life; zero for a cutting condition."""
    weights: tuple[float, ...]
    """Of each column's movement, in an estimate of the share of life that is used."""
    fresh_level: float = 0.0
    """The usual weighted sum of a new edge's columns."""
    fresh_reach: float = 1e9
    """How far from that an ordinary new edge may lie."""

    def mended(self, recent: Floats, baseline: Floats) -> tuple[Floats, Floats]:
        """Fills the empty cells of (batch, steps, columns) and of (batch, columns)."""
        baseline = self._filled(baseline)
        if np.isfinite(recent).all():
            return recent, baseline
        level = baseline + self._filled(mean_of_known(recent, axis=1) - baseline)
        return np.where(np.isfinite(recent), recent, level[:, None]), baseline

    def is_deaf(self, recent: Floats) -> NDArray[np.bool_]:
        """For each of a batch, whether the columns that tell most of wear are all empty."""
        telling = np.multiply(self.slopes, self.weights)
        heard = np.dot(np.isfinite(recent).any(axis=1), telling)
        return np.asarray(heard < _LEAST_HEARD * telling.sum())

    def is_strange(self, baseline: Floats, leeway: float = 1.0) -> bool:
        """Whether no new edge was seen to cut like this, even with so many times the scatter."""
        return bool(
            abs(self.level(baseline[None])[0] - self.fresh_level) > leeway * self.fresh_reach
        )

    def level(self, baselines: Floats) -> Floats:
        level: Floats = self._filled(baselines) @ np.array(self.weights)
        return level

    def _filled(self, rows: Floats) -> Floats:
        known = np.isfinite(rows)
        if known.all():
            return rows
        weights = known * np.array(self.weights)
        used = (weights * np.where(known, rows, 0)).sum(1) / (weights @ self.slopes + 1e-3)
        return np.where(known, rows, np.outer(used, self.slopes)).astype(np.float32)


def mean_of_known(values: Floats, axis: int) -> Floats:
    """Leaves out empty cells, and gives NaN where all are empty."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        mean: Floats = np.where(known, values, 0).sum(axis) / known.sum(axis, dtype=np.float32)
    return mean
