"""The members that are ridge regressions. Each has a closed form, so refitting is cheap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

import numpy as np

from edgelife_training.auto.facts import Examples, Facts, squeezed, stretched
from edgelife_training.auto.feature_selection import Selection
from edgelife_training.auto.wear_signs import Signs
from edgelife_training.survival import Array

_HEADROOM = 0.5
"""Beyond the targets that a member learned from, on their own scale."""
_MOST_LANDMARKS = 64
_REACH = 3.0
"""In standard deviations: how far apart two cuts can be and still count as similar."""


@dataclass(frozen=True)
class Recipe:
    signs: Callable[[Signs, Array], list[Array]]
    """Given the clock too. Each has a feature for every column."""
    sharpness: float
    """See `Selection`."""
    ridge: float
    clock: Literal["unused", "candidate", "input", "corrected"]
    """A candidate competes with the signs; an input does not; "corrected" is shrunk toward it."""
    tilts_clock: bool = False
    """It may correct how the clock answers to each condition."""
    by_similarity: bool = False
    """It goes by similar cuts of past lives, and so can bend."""
    near_end: float | None = None
    """It learns life left on a scale of its own; see `squeezed`."""

    def __call__(self, examples: Examples) -> "Regression":
        facts, lives = examples.facts, examples.weight.sum()
        weight, target = examples.weight / lives, examples.target
        if self.near_end:
            target = squeezed(stretched(target), self.near_end)
        features, width = self.features(facts), facts.signs.level.shape[1]
        signs = features.shape[1] - sum(each.shape[1] for each in self._by_clock(facts))
        rivals = signs + (self.clock == "candidate")
        selection = Selection.fit(features, target, weight, self.sharpness, rivals)

        inputs, landmarks = selection(features), None
        whitening = np.eye(inputs.shape[1])
        if self.by_similarity:
            landmarks = inputs[:: ceil(len(inputs) / _MOST_LANDMARKS)]
            inputs, whitening = _similarity(inputs, landmarks), _whitening(landmarks)
        wanted = target - facts.clock * (self.clock == "corrected")
        intercept = float(np.sum(weight * wanted))
        basis = inputs @ whitening
        gram = (basis * weight).T @ basis + self.ridge / lives * np.eye(basis.shape[1])
        coefficients = whitening @ np.linalg.solve(gram, (basis * weight).T @ (wanted - intercept))
        columns = frozenset((selection.chosen[selection.chosen < signs] % width).tolist())
        greatest = float(examples.target.max())
        return Regression(self, selection, landmarks, coefficients, intercept, greatest, columns)

    def features(self, facts: Facts) -> Array:
        return np.concatenate(self.signs(facts.signs, facts.clock) + self._by_clock(facts), axis=1)

    def _by_clock(self, facts: Facts) -> list[Array]:
        features = [] if self.clock == "unused" else [facts.clock]
        if self.tilts_clock and facts.conditions is not None:
            features.append(facts.conditions * facts.clock)
        return features


@dataclass(frozen=True, eq=False)
class Regression:
    recipe: Recipe
    selection: Selection
    landmarks: Array | None
    coefficients: Array
    intercept: float
    greatest: float
    """Of the targets that it learned from."""
    columns: frozenset[int]

    def __call__(self, facts: Facts) -> Array:
        inputs = self.selection(self.recipe.features(facts))
        if self.landmarks is not None:
            inputs = _similarity(inputs, self.landmarks)
        fitted = inputs @ self.coefficients + self.intercept
        if self.recipe.clock == "corrected":
            fitted = fitted + facts.clock
        if self.recipe.near_end:
            fitted = squeezed(stretched(fitted, self.recipe.near_end))
        # One member running away on a strange edge must not carry the blend with it.
        ceiling = np.maximum(facts.clock, self.greatest) + _HEADROOM
        bounded: Array = np.minimum(np.maximum(fitted, -_HEADROOM), ceiling)
        return bounded


CONSENSUS = Recipe(
    lambda s, _: [s.level, s.rise], sharpness=1, ridge=0.3, clock="candidate", tilts_clock=True
)
LOAD = replace(CONSENSUS, clock="input")
LOG_LOAD = replace(LOAD, signs=lambda s, _: [s.log_level, s.log_rise])
PACE = replace(LOAD, signs=lambda s, clock: [s.rise * clock, s.log_rise * clock], clock="corrected")
POWER_LAW = Recipe(lambda s, _: [s.log_level], sharpness=2, ridge=0.03, clock="unused")
LINE = replace(POWER_LAW, clock="input", near_end=0.3)
SIMILAR = replace(POWER_LAW, clock="input", ridge=0.1, by_similarity=True)
WITHOUT_SIGNALS = replace(LOAD, signs=lambda s, _: [])
"""Whatever the others gain over the clock by correcting it, this gains too."""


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
