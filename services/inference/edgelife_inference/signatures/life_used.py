"""Says from its load how much of an edge's life is used, with no model and no worn edge to go by.

Every path that a load may take is weighed by how well it fits the edge's rounds, and by how likely
it was beforehand. The station's earlier edges move those odds. Only their signals do, never when
they were changed, or an alarm that is obeyed would come sooner with each edge.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from edgelife_inference.signatures import wear_paths
from edgelife_inference.signatures.wear_curve import Course, fresh_variance_after
from edgelife_inference.signatures.wear_paths import MIDDLES, RUN_INS, USED, Paths
from edgelife_inference.signatures.whole_cut import Floats

_USUAL_ROUNDS, _LOG_ROUNDS_SD = 100, 1.5
"""Of a life. This keeps a few rounds that happen to climb from being taken for a whole one."""
_LOG_LIFE_SD = 0.3
"""Between a tool's edges, until they have shown their own."""
_MISFIT = 0.01
"""What no averaging takes out of a span, since wear follows none of the shapes exactly."""
_BATCH_SDS, _BATCH_ODDS, _BATCH_ROUNDS = (0.012, 0.055), np.array([0.75, 0.25]), 15
"""Stock is either even, or comes in batches that are harder and softer."""
_APART = np.abs(MIDDLES[:, None] - MIDDLES)
_UNSEEN = np.array([0.0, 0.3, 0.55, 0.75, 0.9])
"""Shares of its age that an edge of unknown age may have had when it was first seen."""
_UNLIKELY, _BENEFIT_OF_DOUBT = 0.05, 0.24
"""The share used is put no further than this above the least that it is at all likely to be.
A young edge in a hard batch looks like an old one, until its load stops climbing."""
_TELLING_USE = 0.5
_ODD_EDGE, _ODD_STOCK = 0.02, 0.3
"""No one edge makes a shape, or a kind of stock, less likely than by these factors."""


class Precedent(Struct, array_like=True):
    """What one edge has shown that bears on the station's next ones."""

    fresh: list[float]
    """The logarithm of its load when new, for each of the run-ins that it may have had."""
    shapes: bytes
    """Float32: how well each shape of wear fitted it."""
    stocks: list[float]
    """The same for even stock, and for batches."""
    life_s: float | None
    """None if it was not worn far enough to tell."""


class LifeUsed(NamedTuple):
    used: float
    life_s: float
    rise: float
    precedent: Precedent


def life_used(
    course: Course, worn_rise: float, known_age: bool, precedents: Sequence[Precedent]
) -> LifeUsed:
    """With no precedent, an edge of unknown age is taken to have been fresh when first seen."""
    unseen = _UNSEEN if precedents and not known_age else _UNSEEN[:1]
    fresh, fresh_variance = np.full(len(RUN_INS), course.loads[0]), 1.0
    if precedents:
        fresh = np.mean([each.fresh for each in precedents], axis=0)
        fresh_variance = fresh_variance_after(len(precedents))
    paths = wear_paths.paths_to(worn_rise) + fresh.astype(np.float32)[:, None, None]
    fits = [_Fit.of(course, each, sd, fresh_variance) for each in unseen for sd in _BATCH_SDS]
    misfits = np.array([each.misfits(paths) for each in fits], np.float64)
    odds = np.exp((misfits.min() - misfits) / 2)
    # By the share unseen, the stock, the shape and the share used.
    odds = wear_paths.RISE_ODDS @ odds.reshape(-1, len(wear_paths.RISE_ODDS), len(USED))
    odds = odds.reshape(len(unseen), len(_BATCH_SDS), -1, len(USED))

    lives_s = course.age_s / np.outer(1 - unseen, USED)
    odds *= (_life_odds(lives_s, course, precedents) * wear_paths.USED_ODDS)[:, None, None]
    fitted, (stock_odds, shape_odds) = odds.sum((0, 3)), _odds_after(precedents)
    odds *= np.outer(stock_odds, shape_odds)[..., None]
    odds /= odds.sum()

    by_used = odds.sum((1, 2))
    used, life_s = float(by_used.sum(0) @ USED), 1 / float((by_used / lives_s).sum())
    least_used = np.interp(_UNLIKELY, by_used.sum(0).cumsum(), wear_paths.USED_ENDS)
    held = min(used, float(least_used) + _BENEFIT_OF_DOUBT)
    likeliest = _likeliest_of_each_run_in(paths, misfits[0])
    by_run_in = odds.sum((0, 1, 3)).reshape(len(RUN_INS), -1).sum(1)
    shapes, stocks = stock_odds @ fitted, fitted @ shape_odds
    precedent = Precedent(
        (fresh + fresh_variance * fits[0].pull(likeliest)).tolist(),
        (shapes / shapes.max()).astype(np.float32).tobytes(),
        (stocks / stocks.max()).tolist(),
        life_s if used > _TELLING_USE else None,
    )
    rise = math.expm1((likeliest[:, -1] - fresh) @ by_run_in)
    return LifeUsed(held, life_s * used / held, rise, precedent)


class _Fit(NamedTuple):
    """An edge's mean load in each span of its age."""

    loads: Floats
    whitening: Floats
    """Makes the errors of the spans independent, each with a variance of one."""
    misfit: float
    """What every path has, so that fits with other spans and stock compare."""

    @classmethod
    def of(cls, course: Course, unseen: float, batch_sd: float, fresh_variance: float) -> Self:
        spans = wear_paths.SPAN_ENDS.searchsorted(unseen + (1 - unseen) * course.middles)
        trust = np.bincount(spans, course.trust, len(MIDDLES)) + 1e-6
        loads = np.bincount(spans, course.trust * course.loads, len(MIDDLES)) / trust
        batches = np.exp(_APART * (-course.rounds / (1 - unseen) / _BATCH_ROUNDS))
        covariance = np.diag(1 / trust + _MISFIT**2) + batch_sd**2 * batches + fresh_variance
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        within = course.trust @ (course.loads - loads[spans]) ** 2
        return cls(
            loads, whitening, float(within + np.log(trust / whitening.diagonal() ** 2).sum())
        )

    def misfits(self, paths: Paths) -> Paths:
        """Minus twice the logarithm of each path's likelihood."""
        errors = (paths - self.loads.astype(np.float32)) @ self.whitening.astype(np.float32)
        misfits: Paths = np.einsum("rps,rps->rp", errors, errors) + self.misfit
        return misfits

    def pull(self, paths: Paths) -> Floats:
        """Times the variance of the load when fresh, how far above each path the edge began."""
        pulls: Floats = (self.loads - paths) @ self.whitening @ self.whitening.sum(0)
        return pulls


def _likeliest_of_each_run_in(paths: Paths, misfits: Floats) -> Paths:
    likeliest: Paths = paths[np.arange(len(paths)), misfits.argmin(1)]
    return likeliest


def _life_odds(lives_s: Floats, course: Course, precedents: Sequence[Precedent]) -> Floats:
    odds: Floats
    if known := [math.log(each.life_s) for each in precedents if each.life_s]:
        logs, count = np.array(known), len(known)
        variance = (count * logs.var() + 3 * _LOG_LIFE_SD**2) / (count + 2) * (1 + 1 / count)
        squares, freedom = (np.log(lives_s) - logs.mean()) ** 2 / variance, 5 + count
        odds = (1 + squares / freedom) ** (-(freedom + 1) / 2)
    else:
        oddness = np.log(lives_s / course.age_s * course.rounds / _USUAL_ROUNDS) / _LOG_ROUNDS_SD
        odds = np.exp(-(oddness**2) / 2)
    return odds


def _odds_after(precedents: Sequence[Precedent]) -> tuple[Floats, Floats]:
    """Of each kind of stock, and of each shape."""
    stocks, shapes = _BATCH_ODDS, wear_paths.SHAPE_ODDS
    for each in precedents:
        alike = wear_paths.LIKE_SHAPES @ np.frombuffer(each.shapes, np.float32)
        stocks, shapes = (
            stocks * (np.array(each.stocks) + _ODD_STOCK),
            shapes * (alike / alike.max() + _ODD_EDGE),
        )
    return stocks, shapes
