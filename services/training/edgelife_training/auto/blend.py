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
_STEP_VARIANCE = 3.0
"""Of the prior on how much of the step from the clock to the blend should be taken."""
_EVEN_SHARE = 0.25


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
    spread: Array
    """The square of `reach`, as amounts of each of `_error_shapes`."""

    def reach(self, value: Array) -> Array:
        """Half the width of the 90% interval around a blended value."""
        reach: Array = np.sqrt(_error_shapes(value) @ self.spread)
        return reach


def fit_blend(trials: Sequence[Trial], assumed_sd: float) -> Blend:
    """With few lives, the spread leans on `assumed_sd`, which should be wide."""
    answers = np.concatenate([trial.answers for trial in trials])
    target = np.concatenate([trial.target for trial in trials])
    weight = np.concatenate([trial.weight for trial in trials])[:, 0]
    lives = float(weight.sum())
    weights = _weigh(answers - target, weight / lives, lives)
    value = answers @ weights[:, None]
    spread = _fit_spread(value, (value - target)[:, 0], weight / lives)
    spread[0] += max(0.0, 1 - lives / _FEW_LIVES) * assumed_sd**2
    # Student's, counting a life as two errors: its early and its late part.
    return Blend(weights, spread[:, None] * stats.t.ppf(0.95, max(2 * lives, 5)) ** 2)


def _weigh(errors: Array, weight: Array, lives: float) -> Array:
    variances = weight @ errors**2 + 1e-12
    weights: Array = (variances / variances.min()) ** (-_EVIDENCE_PER_LIFE * min(lives, 20))
    weights = np.where(weights / weights.sum() < _LEAST_WEIGHT, 0, weights)
    weights /= weights.sum()
    # Members that only add noise to the clock are each nearly as good as it, and together outvote
    # it. So the step away from the clock is itself regressed, with a prior of taking all of it.
    step = errors @ weights - errors[:, 0]
    evidence = _STEP_VARIANCE * lives / (weight @ (errors @ weights) ** 2 + 1e-12)
    taken = (1 - evidence * weight @ (step * errors[:, 0])) / (1 + evidence * weight @ step**2)
    weights[1:] *= np.clip(taken, 0, 1)
    weights[0] = 1 - weights[1:].sum()
    return weights


def _error_shapes(value: Array) -> Array:
    """Variances that are even, grow with the value, and fade with it."""
    value = np.maximum(value, 0)
    return np.concatenate([value * 0 + 1, value * value, np.exp(value * -2)], axis=1)


def _fit_spread(value: Array, errors: Array, weight: Array) -> Array:
    root = np.sqrt(weight)
    amounts, _ = optimize.nnls(_error_shapes(value) * root[:, None], errors**2 * root)
    # A part is spread evenly, since the error's shape is known far less well than its size.
    spread: Array = (1 - _EVEN_SHARE) * amounts + [_EVEN_SHARE * (weight @ errors**2) + 1e-6, 0, 0]
    return spread
