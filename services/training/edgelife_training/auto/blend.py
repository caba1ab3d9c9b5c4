"""Weighs the members against the clock, and sizes the interval, by lives that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from edgelife_training.auto.targets import Target
from edgelife_training.survival import Array

_LEAST_WEIGHT = 0.03
_SKEW = 0.8
"""From 0 to 1: how far each bound is sized by the errors on its own side alone."""
_FEW_LIVES = 5
_STEP_VARIANCE = 1.5
"""Of the prior on how much of the step from the clock to the blend should be taken."""
_EVEN_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out rows, as in `Examples`. All are (rows, 1), but for `answers`."""

    answers: Array
    """(rows, 1 + members): the clock's, then each member's."""
    target: Array
    weight: Array
    stretch: Array


@dataclass(frozen=True, eq=False)
class Blend:
    weights: Array
    """The clock's, then each member's."""
    below: Array
    above: Array
    """The squares of `reach`, as amounts of each of `_error_shapes`."""

    def reach(self, value: Array) -> tuple[Array, Array]:
        """How far the 90% interval goes below and above a blended value."""
        shapes = _error_shapes(value)
        return np.sqrt(shapes @ self.below), np.sqrt(shapes @ self.above)


def fit_blend(trials: Sequence[Trial], target: Target) -> Blend:
    each_field = zip(*(vars(trial).values() for trial in trials), strict=True)
    tried = Trial(*map(np.concatenate, each_field))
    lives = float(tried.weight.sum())
    weight = tried.weight[:, 0] / lives
    weights = _by_likelihood(weight @ (tried.answers - tried.target) ** 2, lives)
    weights[1:] *= _share_of_step(tried, tried.answers @ weights[:, None], target)
    weights[0] = 1 - weights[1:].sum()

    value = tried.answers @ weights[:, None]
    errors = (tried.target - value)[:, 0]
    assumed = [max(0.0, 1 - lives / _FEW_LIVES) * target.assumed_sd**2, 0, 0]
    # Student's, counting a life as two errors: its early and its late part.
    quantile = stats.t.ppf(0.95, max(2 * lives, 5))
    below, above = (
        (_fit_spread(value, errors**2 * (1 + _SKEW * side), weight) + assumed) * quantile**2
        for side in (-np.sign(errors), np.sign(errors))
    )
    return Blend(weights, below[:, None], above[:, None])


def _by_likelihood(variances: Array, lives: float) -> Array:
    """Each life is one observation, and members within luck of the best share equally."""
    worse = (variances + 1e-12) / (variances.min() + 1e-12) / (1 + 1 / np.sqrt(lives))
    weights: Array = np.maximum(worse, 1) ** (-lives / 2)
    weights = np.where(weights / weights.sum() < _LEAST_WEIGHT, 0, weights)
    weights /= weights.sum()
    return weights


def _share_of_step(tried: Trial, blended: Array, target: Target) -> float:
    """How much of the way from the clock to the blend to go, with a prior of going all of it.

    Members that only add noise to the clock are each nearly as good as it, and would outvote it.
    """
    shares, clock = np.linspace(0, 1, 21), tried.answers[:, :1]
    felt = target.as_felt(clock + (blended - clock) * shares, tried.stretch)
    errors = tried.weight[:, 0] @ (felt - target.as_felt(tried.target, tried.stretch)) ** 2
    cost = tried.weight.sum() * np.log(errors + 1e-12) + (1 - shares) ** 2 / _STEP_VARIANCE
    return float(shares[np.argmin(cost)])


def _error_shapes(value: Array) -> Array:
    """Variances that are even, grow with the value, and fade with it."""
    value = np.maximum(value, 0)
    return np.concatenate([value * 0 + 1, value * value, np.exp(value * -2)], axis=1)


def _fit_spread(value: Array, squares: Array, weight: Array) -> Array:
    root = np.sqrt(weight)
    amounts, _ = optimize.nnls(_error_shapes(value) * root[:, None], squares * root)
    # A part is spread evenly, since the error's shape is known far less well than its size.
    spread: Array = (1 - _EVEN_SHARE) * amounts + [_EVEN_SHARE * (weight @ squares) + 1e-6, 0, 0]
    return spread
