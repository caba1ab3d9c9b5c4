"""The shapes that wear takes: against age, and against the share of an edge's own life."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy import optimize

from edgelife.dataset import Life
from edgelife.prior import WEAR_SCATTER_FLOOR, Prior
from edgelife_training.survival import Array

STEPS = np.linspace(0, 1, 25)


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight between its knots, and carrying its last slope on beyond them."""

    knots: Array
    values: Array

    def __call__(self, x: Array) -> Array:
        """`x` is a column, and so is the result."""
        slopes = np.diff(self.values) / np.diff(self.knots)
        bends = np.diff(slopes, prepend=0)[:, None]
        along: Array = np.maximum(x - self.knots[:-1], 0) @ bends + self.values[0]
        return along


def fit_rising(x: Array, wear_um: Array) -> Curve:
    """The least-squares curve that never falls, with more knots for more readings."""
    pieces = int(np.clip(np.sqrt(len(x)) / 3, 1, 12))
    knots = np.unique(np.r_[0, np.quantile(x, np.linspace(0, 1, pieces + 1)[1:])])
    ramps = np.clip((x[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    # Where no reading decides it, as before a single late inspection, wear rises from new.
    design = np.vstack([np.column_stack([np.ones(len(x)), ramps]), np.eye(1, len(knots)) / 10])
    rises, _ = optimize.nnls(design, np.r_[wear_um, 0])
    return Curve(knots, np.cumsum(rises))


def spread_out(rows: NDArray[np.bool_], most: int) -> NDArray[np.intp]:
    """The numbers of at most `most` of the marked rows, evenly spaced, the last among them."""
    marked = np.flatnonzero(rows)
    if len(marked) <= most:
        return marked
    return marked[np.linspace(0, len(marked) - 1, most).round().astype(np.intp)]


def with_wear_by_age(prior: Prior, lives: Sequence[Life], stretches: Array) -> tuple[Prior, Curve]:
    """Adds mean wear against age, once each life's age is divided by its stretch."""
    readings = [
        (life.age_s[rows] / stretch, life.wear_um[rows])
        for life, stretch in zip(lives, stretches, strict=True)
        if (rows := spread_out(life.measured & np.isfinite(life.wear_um), 100)).size
    ]
    age_s, wear_um = np.concatenate([np.empty((2, 0)), *readings], axis=1)
    if not age_s.any():
        return prior, Curve(np.array([0, prior.median_life_s]), np.array([0, prior.limit_um]))
    curve = fit_rising(age_s, wear_um)
    fitted_um = curve(age_s[:, None])[:, 0]
    errors = (fitted_um - wear_um) / (fitted_um + WEAR_SCATTER_FLOOR * prior.limit_um)
    # One imagined life of ordinary scatter stands in for the life that fitting the curve used up.
    scatter = float(np.sqrt(np.mean(errors**2) + prior.wear_scatter**2 / len(readings)))
    oldest_s = float(curve.knots[-1])
    steps_um = tuple(curve(STEPS[:, None] * oldest_s)[:, 0].tolist())
    prior = structs.replace(prior, wear_by_age_um=steps_um, oldest_s=oldest_s, wear_scatter=scatter)
    return prior, curve


def with_wear_by_share(prior: Prior, ended: Sequence[tuple[Life, float]]) -> Prior:
    """Adds the typical curve of the lives, each given with its end, if any was measured."""
    readings = [
        (life.age_s[rows] / end_s, life.wear_um[rows])
        for life, end_s in ended
        if (rows := spread_out((life.wear_um > 0) & (life.age_s <= end_s), 40)).size
    ]
    share, wear_um = np.concatenate([np.empty((2, 0)), *readings], axis=1)
    if not share.any():
        return prior
    curve, limit_um = fit_rising(share, wear_um), prior.limit_um
    known = curve.knots < 1
    steps_um = np.interp(STEPS, np.r_[curve.knots[known], 1], np.r_[curve.values[known], limit_um])
    # A little of a straight line keeps it rising, so that each wear means one share.
    steps_um = 0.98 * np.minimum(steps_um, limit_um) + 0.02 * STEPS * limit_um

    typical_um = np.interp(share, STEPS, steps_um)
    strays = ((wear_um - typical_um) / (1.1 * limit_um - typical_um))[share < 0.9]
    # Two imagined lives of ordinary scatter keep a few readings from claiming too much.
    lives = min(len(readings), len(strays))
    variance = lives * np.sum(strays**2) / max(1, len(strays)) + 2 * prior.curve_scatter**2
    scatter = float(np.sqrt(variance / (lives + 2)))
    return structs.replace(prior, wear_curve_um=tuple(steps_um.tolist()), curve_scatter=scatter)


def last_reading(life: Life) -> tuple[float, float] | None:
    """The age and wear of the last row whose wear is known, if it shows any."""
    known = np.flatnonzero(life.wear_um > 0)
    if not known.size or life.age_s[known[-1]] <= 0:
        return None
    return float(life.age_s[known[-1]]), float(life.wear_um[known[-1]])
