"""The degradation-path filter: the members that find an edge's place on the path of past lives.

The signs are summed into one index, which follows a common curve as a life is used. Each life that
the edge could have puts it at some point on that curve. It is weighed by how near the index lies
to that point, and by how likely the clock finds such a life.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgelife_training.auto.facts import Examples, Facts, stretched
from edgelife_training.auto.feature_selection import Selection
from edgelife_training.survival import Array

_LEFT = np.linspace(0.05, 7, 32)
"""The lives left that are weighed, on the scale of `squeezed`."""
_FREEDOM = 8
"""Of Student's distribution, whose heavy tails keep one odd reading from deciding."""
_MOST_CONTRASTED = 12
_UNSHARED = 0.02
"""So much of a sign's error is taken to be its own, however alike a few lives have been."""


@dataclass(frozen=True, eq=False)
class PathFilter:
    selection: Selection
    own_start: bool
    """The edge's first cuts are set against the path too, and may tell how long it will last."""
    whitening: Array
    """Turns the indices into ones whose errors are independent, with a variance of one."""
    curves: Array
    """(whitened indices, shapes)."""
    log_life_sd: float

    @classmethod
    def fit(cls, examples: Examples, own_start: bool = False, contrasts: bool = False) -> Self:
        facts, lives = examples.facts, examples.weight.sum()
        weight, levels = examples.weight / lives, facts.signs.log_level
        life = facts.age + stretched(examples.target) + 1e-6
        tracked = examples.target if own_start else facts.age / life
        selection = Selection.fit(levels, tracked, weight, sharpness=2, rivals=levels.shape[1])
        shapes = np.concatenate(_shapes(facts.age, life, own_start), axis=1)
        if contrasts:
            selection = _contrasted(selection, levels, shapes, tracked, weight)
        indices = _indices(selection, facts, own_start)
        ridge = np.diag([1e-9, 1e-4, 1e-4, 1e-4, 0.1 / lives][: shapes.shape[1]])
        curves = np.linalg.solve(
            (shapes * weight).T @ shapes + ridge, (shapes * weight).T @ indices
        )
        errors = indices - shapes @ curves
        # A new edge strays further from the path than those that it was fitted to.
        scatter = ((errors * weight).T @ errors + 1e-4 * np.eye(1 + own_start)) * (1 + 3 / lives)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
        return cls(selection, own_start, whitening, (curves @ whitening).T, examples.log_life_sd)

    @property
    def columns(self) -> frozenset[int]:
        return frozenset(self.selection.chosen.tolist())

    def __call__(self, facts: Facts) -> Array:
        life = facts.age + stretched(_LEFT)
        shapes = _shapes(facts.age, life, self.own_start)
        indices = _indices(self.selection, facts, self.own_start) @ self.whitening
        misfit = life * 0
        for number, curve in enumerate(self.curves.tolist()):
            error = indices[:, np.array([number])]
            for amount, shape in zip(curve, shapes, strict=True):
                error = error - shape * amount
            misfit = misfit + error * error
        oddness = np.log(life) / self.log_life_sd
        # The last factor is the span of lives that each point of `_LEFT` stands for.
        odds = _student(misfit, len(self.curves)) * _student(oddness * oddness, 1)
        odds = odds * np.cosh(_LEFT) / life
        mean: Array = (odds @ _LEFT[:, None]) / (odds @ np.ones((len(_LEFT), 1)))
        return mean


def path_from_own_start(examples: Examples) -> PathFilter:
    return PathFilter.fit(examples, own_start=True)


def path_by_contrasts(examples: Examples) -> PathFilter:
    return PathFilter.fit(examples, contrasts=True)


def _contrasted(
    selection: Selection, levels: Array, shapes: Array, used: Array, weight: Array
) -> Selection:
    """Weighs the most telling signs so that the errors which they share cancel.

    Hard stock raises all forces alike, and wear raises some more than others. So the difference
    between two channels can say far more than their sum.
    """
    few = selection.best(_MOST_CONTRASTED)
    signs, root = few(levels), np.sqrt(weight)
    on_path = shapes @ np.linalg.lstsq(shapes * root, signs * root, rcond=None)[0]
    errors = (signs - on_path) * root
    shared = errors.T @ errors
    shared += np.diag(_UNSHARED * shared.diagonal() + 1e-9)
    votes = np.linalg.solve(shared, (on_path * weight).T @ used)
    return replace(few, votes=votes / np.sqrt(weight.T @ (signs @ votes) ** 2 + 1e-12))


def _indices(selection: Selection, facts: Facts, own_start: bool) -> Array:
    """The index now, and perhaps at the edge's first cuts."""
    now = facts.signs.log_level
    levels = [now, now - facts.signs.log_rise] if own_start else [now]
    return np.concatenate([selection(each) @ selection.votes for each in levels], axis=1)


def _shapes(age: Array, life: Array, own_start: bool) -> list[Array]:
    """A path is a sum of these: a level, a break-in, a steady rise and a fast end."""
    used = np.maximum(age, 0) / life
    square = used * used
    return [used * 0 + 1, np.sqrt(used), used, square * square, *[np.log(life)] * own_start]


def _student(square: Array, dimensions: int) -> Array:
    density: Array = np.exp(np.log(square / _FREEDOM + 1) * (-(_FREEDOM + dimensions) / 2))
    return density
