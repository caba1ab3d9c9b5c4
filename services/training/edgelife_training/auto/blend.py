"""Weighs the members against the clock, and sizes the interval, by lives that they never saw."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from edgelife_training.auto.targets import Quantity
from edgelife_training.auto.trials import Trials
from edgelife_training.survival import Array

_LEAST_WEIGHT = 0.03
_MOST_LIVES = 24
"""Members are never weighed more sharply than by so many lives, since a mix usually wins."""
_CLEARLY_WORSE = 1.2
"""Over the root of the number of lives: the logarithm of an error ratio that is no bad luck."""
_STEP_VARIANCE = 1.5
"""Of the prior on how much of the step from the clock to the members should be taken."""
_TELLING = np.array([0.45, 0.8])
"""Signals are unused if they remove less of the squared error than the first share, and are fully
trusted from the second. Both are divided by the root of the number of lives, as luck is."""
_SKEW = 0.8
"""From 0 to 1: how far each bound is sized by the errors on its own side alone."""
_FEW_LIVES = 5
_EVEN_SHARE = 0.1


def weigh(trials: Trials, target: Quantity) -> tuple[Array, float]:
    """The clock's weight and each member's; and, from 0 to 1, how far the signals are trusted."""
    lives, clock = float(trials.weight.sum()), trials.answers[:, :1]
    losses = _losses(trials, trials.answers[:, 1:], target)
    weights = (losses / losses.min()) ** (-min(lives, _MOST_LIVES) / 4)
    weights[np.log(losses / losses.min()) > _CLEARLY_WORSE / np.sqrt(lives)] = 0
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    weights = np.r_[0, weights / weights.sum()]

    shares = np.linspace(0, 1, 21)
    steps = clock + (trials.answers @ weights[:, None] - clock) * shares
    cost = lives * np.log(_losses(trials, steps, target)) + (1 - shares) ** 2 / _STEP_VARIANCE
    best = np.argmin(cost)
    errors = _errors(trials, np.c_[steps[:, best], clock, trials.control], trials.target)
    trust = np.interp(1 - errors[0] / errors[1:].min(), _TELLING / np.sqrt(lives), (0, 1))
    return toward_clock(weights, shares[best]), float(trust)


def toward_clock(weights: Array, kept: float) -> Array:
    """The members keep this share of their weights, and the clock takes the rest."""
    return np.append(1 - kept * weights[1:].sum(), kept * weights[1:])


@dataclass(frozen=True, eq=False)
class Reach:
    """How far the 90% interval goes to each side: its squares, in amounts of `_error_shapes`."""

    below: Array
    above: Array

    @classmethod
    def fit(cls, trials: Trials, weights: Array, target: Quantity) -> Self:
        lives, value = float(trials.weight.sum()), trials.answers @ weights[:, None]
        errors, weight = (trials.target - value)[:, 0], trials.weight[:, 0] / lives
        shapes, root = _error_shapes(value), np.sqrt(weight)
        # Student's, counting a life as four errors, since they change as it goes on.
        quantile = special.stdtrit(max(4 * lives, 5), 0.95)
        sides = []
        for side in (-np.sign(errors), np.sign(errors)):
            squares = errors**2 * (1 + _SKEW * side) + trials.target_sd[:, 0] ** 2
            amounts = (1 - _EVEN_SHARE) * optimize.nnls(shapes * root[:, None], squares * root)[0]
            # A part is spread evenly, since the error's shape is known far less well than its size.
            amounts[0] += _EVEN_SHARE * (weight @ squares) + 1e-6
            amounts[0] += max(0.0, 1 - lives / _FEW_LIVES) * target.assumed_sd**2
            sides.append(amounts[:, None] * quantile**2)
        return cls(*sides)

    def __call__(self, value: Array) -> tuple[Array, Array]:
        shapes = _error_shapes(value)
        return np.sqrt(shapes @ self.below), np.sqrt(shapes @ self.above)


def _losses(trials: Trials, answers: Array, target: Quantity) -> Array:
    """For each column of answers, midway between its error as learned and as a plant feels it."""
    felt = (target.as_felt(each, trials.stretch) for each in (answers, trials.target))
    return np.sqrt(_errors(trials, answers, trials.target) * _errors(trials, *felt))


def _errors(trials: Trials, answers: Array, truth: Array) -> Array:
    errors: Array = trials.weight[:, 0] @ (answers - truth) ** 2 + 1e-12
    return errors


def _error_shapes(value: Array) -> Array:
    """Variances that are even, grow with the value, fade with it, and peak late in a life."""
    value = np.maximum(value, 0)
    late = np.exp((value - 2) * (value - 2) * -0.5)
    return np.concatenate([value * 0 + 1, value * value, np.exp(value * -1), late], axis=1)
