"""Fits the usual course of wear to an edge's rounds: a quick run-in, a steady rise, a steep end.

Every round of the edge bears on its load when fresh and its load now, so both are known far
better than one part's scatter would allow.
"""

from typing import NamedTuple, Self

import numpy as np

from edgelife_inference.signatures.whole_cut import Floats

_RUN_IN_AGE = 0.06
"""The share of an edge's age within which most of its run-in is over."""
_USUAL = np.array([0.27, 0.13, 0.0])
"""The shares of the rise that come with the run-in, toward the end, and at the very end."""
_UNUSUAL = np.array([0.15, 0.15, 0.04])
"""How far each of those shares may be out."""
_LEAST_RISE = 0.08
_RISE_A_ROUND, _RISE_SD = 0.02, 0.3
"""These keep a few rounds that happen to climb from being taken for a great rise."""
_FIRST_PART = 0.7
"""The weight of an edge's first part, which is often odd."""
_BATCHES = 0.01
"""What no averaging takes out of the scatter, since stock comes in batches."""
_WILD_SDS = 2.2
_EDGE_SCATTER = 0.028
"""Of the load, between fresh edges."""


def fresh_variance_after(edges: int) -> float:
    """Of a new edge's load, about that of so many earlier ones."""
    return _EDGE_SCATTER**2 * (1 + 2 / edges)


class Course(NamedTuple):
    """An edge's load, in rounds or in runs of them."""

    middles: Floats
    """As shares of its age."""
    loads: Floats
    """Logarithms."""
    trust: Floats
    """The inverse of each one's variance, which is greater for a wild one."""
    rounds: float
    age_s: float


class WearCurve(NamedTuple):
    """Its figures are logarithms, with one for each column that was fitted. The load is first."""

    fresh: Floats
    rise: Floats
    covariance: tuple[float, float, float]
    """The variance of `fresh`, its covariance with `rise`, and the variance of `rise`."""
    pace: float
    """What the load would rise by in as long again, at its present rate."""
    course: Course

    @classmethod
    def fit(
        cls, ends_s: Floats, weights: Floats, values: Floats, scatter: float, is_whole: bool
    ) -> Self:
        """`ends_s` are the ages at which rounds ended. `is_whole` says that it was fresh at 0."""
        round_s = min((ends_s[-1] - ends_s[0]) / max(weights.sum() - 1, 1), ends_s[0])
        # A fresh edge is one in its first round, as no one can measure it sooner.
        ages, loads = (ends_s - round_s) / (ends_s[-1] - round_s), values[:, 0]
        first, last = loads[:3].tolist(), loads[-3:].tolist()
        size = max(sum(last) / len(last) - sum(first) / len(first), _LEAST_RISE)
        bends = np.array([-np.expm1(-ages / _RUN_IN_AGE), ages**4, ages**16]) - ages
        bends[0] *= is_whole
        terms = np.array([ages * 0 + 1, ages + _USUAL @ bends, *bends])
        rise_sd = min(_RISE_A_ROUND * (len(ages) + 1), _RISE_SD)
        prior = np.diag([0.0, rise_sd**-2, *(size * _UNUSUAL) ** -2])
        trust = 1 / (scatter**2 / weights + _BATCHES**2)
        trust[0] *= _FIRST_PART
        for is_final in (False, True):
            weighted = terms * trust
            covariance = np.linalg.inv(weighted @ terms.T + prior)
            amounts = covariance @ (weighted @ values)
            wildness = np.abs(loads - amounts[:, 0] @ terms) / (_WILD_SDS * scatter)
            if is_final or wildness.max() <= 1:
                break
            trust /= np.maximum(wildness, 1)
        _, rise, *bent = amounts[:, 0].tolist()
        pace = rise + float((rise * _USUAL + bent) @ (-1.0 * is_whole, 3.0, 15.0))
        (fresh_variance, shared), (_, rise_variance) = covariance[:2, :2].tolist()
        age_s = float(ends_s[-1])
        course = Course((ends_s - round_s / 2) / age_s, loads, trust, float(weights.sum()), age_s)
        return cls(amounts[0], amounts[1], (fresh_variance, shared, rise_variance), pace, course)

    @property
    def now(self) -> Floats:
        return self.fresh + self.rise

    @property
    def now_variance(self) -> float:
        return self.covariance[0] + 2 * self.covariance[1] + self.covariance[2]

    def given_fresh(self, usual: Floats, variance: float) -> Self:
        """Revised by what other edges have been like when fresh."""
        fresh, shared, rise = self.covariance
        total = fresh + variance
        surprise = (usual - self.fresh) / total
        covariance = fresh * variance / total, shared * variance / total, rise - shared**2 / total
        return self._replace(
            fresh=self.fresh + fresh * surprise,
            rise=self.rise + shared * surprise,
            covariance=covariance,
        )

    def risen_from(self, usual: Floats) -> Self:
        """For an edge that was not seen when fresh."""
        return self._replace(fresh=usual, rise=self.now - usual)
