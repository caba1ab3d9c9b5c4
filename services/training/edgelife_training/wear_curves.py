"""The shapes that wear takes: against age, and against the share of an edge's own life."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from edgelife.dataset import Life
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


def wear_by_share(lives: Sequence[Life], ends_s: Array, limit_um: float) -> tuple[float, ...]:
    """Typical wear at `STEPS` of the lives, which end at `ends_s`; empty if none was measured."""
    shares, wears_um = [], []
    for life, end_s in zip(lives, ends_s, strict=True):
        rows = spread_out(np.isfinite(life.wear_um) & (life.age_s <= end_s), 40)
        shares.append(life.age_s[rows] / end_s)
        wears_um.append(life.wear_um[rows])
    share = np.concatenate(shares)
    if not share.any():
        return ()
    curve = fit_rising(share, np.concatenate(wears_um))
    known = curve.knots < 1
    wear_um = np.interp(STEPS, np.r_[curve.knots[known], 1], np.r_[curve.values[known], limit_um])
    # A little of a straight line keeps it rising, so that each wear means one share.
    return tuple((0.98 * np.minimum(wear_um, limit_um) + 0.02 * STEPS * limit_um).tolist())


def last_reading(life: Life) -> tuple[float, float] | None:
    """The age and wear of the last row whose wear is known, if it shows any."""
    known = np.flatnonzero(life.wear_um > 0)
    if not known.size or life.age_s[known[-1]] <= 0:
        return None
    return float(life.age_s[known[-1]]), float(life.wear_um[known[-1]])
