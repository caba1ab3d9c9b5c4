"""The regressions that are blended. Each is a closed-form ridge fit, so refitting is cheap.

With a dozen lives, searching for the best few features finds luck. A member keeps many, and lets
each count for as much as it alone tracks the target.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgelife_training.auto.signs import Signs
from edgelife_training.survival import Array

_MOST_FEATURES = 64
_LEAST_RELEVANCE = 0.01
"""Of the most relevant feature's."""
_HEADROOM = 0.5
"""Beyond the targets that a member learned from, on their own scale."""
_MOST_LANDMARKS = 96
_REACH = 3.0
"""In standard deviations: how far apart two cuts can be and still count as similar."""


@dataclass(frozen=True, eq=False)
class Facts:
    """What a member is told about some rows."""

    signs: Signs
    clock: Array
    """A column: what the clock says of the target."""
    conditions: Array | None
    """Standardised; None unless they set the clock's pace."""


@dataclass(frozen=True, eq=False)
class Examples:
    facts: Facts
    target: Array
    weight: Array
    """A column, like `target`. A life's rows share about one unit, as its errors go together."""
    stretch: Array
    """How many times the median the row's conditions make a life last."""


@dataclass(frozen=True)
class Recipe:
    signs: Callable[[Signs, Array], list[Array]]
    """Given the clock too. Each has a feature for every column."""
    sharpness: float
    """The power of a feature's signal-to-noise ratio that gives its weight."""
    ridge: float
    clock: Literal["unused", "candidate", "input", "corrected"]
    """A candidate competes with the signs; an input does not; "corrected" is shrunk toward it."""
    tilts_clock: bool = False
    """It may correct how the clock answers to each condition."""
    by_similarity: bool = False
    """It goes by similar cuts of past lives, and so can bend."""


LOAD = Recipe(
    lambda s, _: [s.level, s.rise], sharpness=2, ridge=0.1, clock="candidate", tilts_clock=True
)
CONSENSUS = replace(LOAD, sharpness=1, ridge=0.3)
LOG_CONSENSUS = replace(CONSENSUS, signs=lambda s, _: [s.log_level, s.log_rise])
PACE = Recipe(
    lambda s, clock: [s.rise * clock, s.log_rise * clock],
    sharpness=1,
    ridge=0.3,
    clock="corrected",
    tilts_clock=True,
)
POWER_LAW = Recipe(lambda s, _: [s.log_level], sharpness=2, ridge=0.03, clock="unused")
POWER_LAW_WITH_AGE = replace(POWER_LAW, clock="input")
SIMILAR = replace(POWER_LAW_WITH_AGE, ridge=0.1, by_similarity=True)


@dataclass(frozen=True, eq=False)
class Member:
    recipe: Recipe
    chosen: NDArray[np.intp]
    """Among `_features`."""
    mean: Array
    factor: Array
    landmarks: Array | None
    coefficients: Array
    intercept: float
    greatest: float
    """Of the targets that it learned from."""
    columns: frozenset[int]
    """Those of the data set whose signs it reads."""

    def __call__(self, facts: Facts) -> Array:
        inputs = (_features(self.recipe, facts)[:, self.chosen] - self.mean) * self.factor
        if self.landmarks is not None:
            inputs = _similarity(inputs, self.landmarks)
        fitted = inputs @ self.coefficients + self.intercept
        if self.recipe.clock == "corrected":
            fitted = fitted + facts.clock
        # One member running away on a strange edge must not carry the blend with it.
        ceiling = np.maximum(facts.clock, self.greatest) + _HEADROOM
        bounded: Array = np.minimum(np.maximum(fitted, -_HEADROOM), ceiling)
        return bounded


def fit_member(recipe: Recipe, examples: Examples) -> Member:
    facts, lives = examples.facts, examples.weight.sum()
    weight = examples.weight / lives
    features = _features(recipe, facts)
    mean = (weight.T @ features)[0]
    sd = np.sqrt(weight.T @ (features - mean) ** 2)[0]
    # A feature that is constant but for rounding would otherwise be blown up into a signal.
    sd = np.where(sd > 1e-5, sd, np.inf)
    standard = (features - mean) / sd

    width = facts.signs.level.shape[1]
    signs = width * len(recipe.signs(facts.signs, facts.clock))
    competing = signs + (recipe.clock == "candidate")
    shares = _shares(_relevance(standard[:, :competing], examples.target, weight), recipe.sharpness)
    shares = np.r_[shares, np.ones(len(sd) - competing)]
    chosen = np.flatnonzero(shares)
    emphasis = np.sqrt(shares[chosen])

    inputs, landmarks, whitening = standard[:, chosen] * emphasis, None, np.eye(len(chosen))
    if recipe.by_similarity:
        landmarks = inputs[:: ceil(len(inputs) / _MOST_LANDMARKS)]
        inputs, whitening = _similarity(inputs, landmarks), _whitening(landmarks)
    wanted = examples.target - facts.clock * (recipe.clock == "corrected")
    intercept = float(np.sum(weight * wanted))
    basis = inputs @ whitening
    gram = (basis * weight).T @ basis + recipe.ridge / lives * np.eye(basis.shape[1])
    coefficients = whitening @ np.linalg.solve(gram, (basis * weight).T @ (wanted - intercept))
    return Member(
        recipe,
        chosen,
        mean[chosen],
        emphasis / sd[chosen],
        landmarks,
        coefficients,
        intercept,
        greatest=float(examples.target.max()),
        columns=frozenset((chosen[chosen < signs] % width).tolist()),
    )


def _features(recipe: Recipe, facts: Facts) -> Array:
    """The signs, then the clock, then how the conditions tilt the clock."""
    features = recipe.signs(facts.signs, facts.clock)
    if recipe.clock != "unused":
        features.append(facts.clock)
    if recipe.tilts_clock and facts.conditions is not None:
        features.append(facts.conditions * facts.clock)
    return np.concatenate(features, axis=1)


def _shares(relevance: Array, sharpness: float) -> Array:
    """They sum to one. Most are zero, so that a plant need not supply every column."""
    shares = (relevance + 1e-12) ** sharpness
    shares[shares < _LEAST_RELEVANCE * shares.max()] = 0
    shares[np.argsort(shares)[:-_MOST_FEATURES]] = 0
    summing_to_one: Array = shares / shares.sum()
    return summing_to_one


def _relevance(standard: Array, target: Array, weight: Array) -> Array:
    """Each feature's ratio of explained to unexplained variance, were it used alone."""
    centred = target - np.sum(weight * target)
    variance = np.sum(weight * centred**2) + 1e-12
    explained = np.minimum(((weight * centred).T @ standard)[0] ** 2 / variance, 0.98)
    ratio: Array = explained / (1 - explained)
    return ratio


def _similarity(inputs: Array, landmarks: Array) -> Array:
    """A Gaussian kernel, scaled to act like the linear one over short distances."""
    lengths = (inputs * inputs) @ np.ones((landmarks.shape[1], 1))
    distances = lengths + np.sum(landmarks**2, axis=1) - inputs @ (2 * landmarks.T)
    kernel: Array = np.exp(distances / (-2 * _REACH**2)) * _REACH**2
    return kernel


def _whitening(landmarks: Array) -> Array:
    """Nyström's map, under which a plain ridge on similarities is a Gaussian process."""
    strengths, directions = np.linalg.eigh(_similarity(landmarks, landmarks))
    strong = strengths > 1e-6 * strengths[-1]
    whitening: Array = directions[:, strong] / np.sqrt(strengths[strong])
    return whitening
