"""The regressions that are blended. Each is a closed-form ridge fit, so refitting is cheap.

With a dozen lives, searching for the best few features finds luck. A member keeps many, and lets
each count for as much as it alone tracks the target.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgelife_training.auto.signs import Signs
from edgelife_training.survival import Array

_MOST_FEATURES = 64
_LEAST_RELEVANCE = 0.01
"""Of the most relevant feature's."""
_MOST_LANDMARKS = 96
_REACH = 3.0
"""In standard deviations: how far apart two cuts can be and still count as similar."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows to learn from. All but `signs` are columns."""

    signs: Signs
    clock: Array
    """What the clock says of the target."""
    target: Array
    weight: Array
    """A life's rows share about one unit, since its errors go together."""


@dataclass(frozen=True)
class Recipe:
    features: Callable[[Signs, Array], list[Array]]
    """From the signs and the clock: whole sets of signs, then the clock itself if it is one."""
    sharpness: float
    """The power of a feature's signal-to-noise ratio that gives its weight."""
    ridge: float
    keeps_clock: bool = False
    """The clock is an input whatever its relevance."""
    corrects_clock: bool = False
    """It is shrunk toward the clock, and not toward the mean."""
    by_similarity: bool = False
    """It goes by similar cuts of past lives, and so can bend."""


LOAD = Recipe(lambda s, clock: [s.level, s.rise, clock], sharpness=2, ridge=0.1)
CONSENSUS = Recipe(lambda s, clock: [s.level, s.rise, clock], sharpness=1, ridge=0.3)
PACE = Recipe(
    lambda s, clock: [s.log_rise, s.log_rise * clock],
    sharpness=1,
    ridge=0.1,
    keeps_clock=True,
    corrects_clock=True,
)
SIMILAR_LEVEL = Recipe(
    lambda s, clock: [s.log_level], sharpness=2, ridge=0.1, keeps_clock=True, by_similarity=True
)
SIMILAR_RISE = Recipe(
    lambda s, clock: [s.log_level, s.log_rise],
    sharpness=2,
    ridge=0.1,
    keeps_clock=True,
    by_similarity=True,
)


@dataclass(frozen=True, eq=False)
class Member:
    recipe: Recipe
    chosen: NDArray[np.intp]
    """Its features, among those of `_candidates`."""
    mean: Array
    factor: Array
    landmarks: Array | None
    coefficients: Array
    intercept: float
    columns: frozenset[int]
    """Those of the data set that it reads."""

    def __call__(self, signs: Signs, clock: Array) -> Array:
        inputs = (_candidates(self.recipe, signs, clock)[:, self.chosen] - self.mean) * self.factor
        if self.landmarks is not None:
            inputs = _similarity(inputs, self.landmarks)
        fitted = inputs @ self.coefficients + self.intercept
        return fitted + clock if self.recipe.corrects_clock else fitted


def fit_member(recipe: Recipe, examples: Examples) -> Member:
    lives = examples.weight.sum()
    weight = examples.weight / lives
    candidates = _candidates(recipe, examples.signs, examples.clock)
    mean = (weight.T @ candidates)[0]
    sd = np.sqrt(weight.T @ (candidates - mean) ** 2)[0]
    # A column that is constant but for rounding would otherwise be blown up into a signal.
    sd = np.where(sd > 1e-5 * np.abs(mean), sd, np.inf)
    standard = (candidates - mean) / sd

    relevance = _relevance(standard[:, :-1], examples.target, weight) ** recipe.sharpness
    chosen = np.argsort(-relevance, kind="stable")[:_MOST_FEATURES]
    chosen = chosen[relevance[chosen] > _LEAST_RELEVANCE * relevance.max()]
    emphasis = np.sqrt(np.r_[relevance[chosen] / relevance[chosen].sum(), recipe.keeps_clock])
    width = examples.signs.level.shape[1]
    signs_end = width * len(_sets_of_signs(recipe, examples))
    columns = frozenset((chosen[chosen < signs_end] % width).tolist())
    chosen = np.r_[chosen, candidates.shape[1] - 1]

    inputs, landmarks, whitening = standard[:, chosen] * emphasis, None, np.eye(len(chosen))
    if recipe.by_similarity:
        landmarks = inputs[:: -(-len(inputs) // _MOST_LANDMARKS)]
        inputs, whitening = _similarity(inputs, landmarks), _whitening(landmarks)
    wanted = examples.target - examples.clock * recipe.corrects_clock
    intercept = float(np.sum(weight * wanted))
    basis = inputs @ whitening
    gram = (basis * weight).T @ basis + recipe.ridge / lives * np.eye(basis.shape[1])
    coefficients = whitening @ np.linalg.solve(gram, (basis * weight).T @ (wanted - intercept))
    factor = emphasis / sd[chosen]
    return Member(recipe, chosen, mean[chosen], factor, landmarks, coefficients, intercept, columns)


def _candidates(recipe: Recipe, signs: Signs, clock: Array) -> Array:
    return np.concatenate([*recipe.features(signs, clock), clock], axis=1)


def _sets_of_signs(recipe: Recipe, examples: Examples) -> list[Array]:
    features = recipe.features(examples.signs, examples.clock)
    return [each for each in features if each is not examples.clock]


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
