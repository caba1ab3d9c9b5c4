"""Weighs the members against the clock, and sizes the interval, by lives that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from edgelife_training.survival import Array

_EVIDENCE_PER_LIFE = 0.5
"""A weight is the likelihood of the held-out errors, with each life as one observation."""
_LEAST_WEIGHT = 0.03
_FEW_LIVES = 5


@dataclass(frozen=True, eq=False)
class Trial:
    """One held-out life. All are (rows, 1), but for `answers`."""

    answers: Array
    """(rows, 1 + members): the clock's, then each member's."""
    target: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Blend:
    weights: Array
    """The clock's, then each member's."""
    floor: float
    growth: float

    def reach(self, value: Array) -> Array:
        """Half the width of the 90% interval around a blended value."""
        reach: Array = np.sqrt(value * value * self.growth + self.floor)
        return reach


def fit_blend(trials: Sequence[Trial], assumed_sd: float) -> Blend:
    """With few lives, the spread leans on `assumed_sd`, which should be wide."""
    answers = np.concatenate([trial.answers for trial in trials])
    target = np.concatenate([trial.target for trial in trials])[:, 0]
    weight = np.concatenate([trial.weight for trial in trials])[:, 0]
    lives = weight.sum()
    weight = weight / lives

    errors = weight @ (answers - target[:, None]) ** 2 + 1e-12
    weights = (errors / errors.min()) ** (-_EVIDENCE_PER_LIFE * min(lives, 20))
    weights = np.where(weights / weights.sum() < _LEAST_WEIGHT, 0, weights)
    weights /= weights.sum()

    value = np.maximum(answers @ weights, 0)
    missed = (value - target) ** 2
    terms = np.column_stack([np.ones(len(value)), value**2])
    root = np.sqrt(weight)
    shape, _ = optimize.nnls(terms * root[:, None], missed * root)
    # A part of the error is spread evenly, since its shape is known far less well than its size.
    shape = 0.75 * shape + [0.25 * (weight @ missed) + 1e-12, 0]
    doubt = max(0.0, 1 - lives / _FEW_LIVES)
    shape += [doubt * assumed_sd**2, 0]
    floor, growth = shape * stats.t.ppf(0.95, max(2 * lives, 3)) ** 2
    return Blend(weights, float(floor), float(growth))
