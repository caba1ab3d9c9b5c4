"""The ways in which an edge's load may rise, and how likely each is before any edge is seen.

A path has a shape of wear, a rise at the limit near the tool's `load_rise`, and a share of its
life that the edge has used by now. Paths are laid out by run-in, steep end, rise and that share.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgelife_inference.signatures.whole_cut import Floats

Paths = NDArray[np.float32]

RUN_INS, _STEEP_ENDS = np.array([0, 0.1, 0.2, 0.3]), np.array([0, 0.12, 0.25, 0.38, 0.52])
"""Shares of the rise at the limit. The rest comes steadily."""
SHAPE_ODDS = np.outer([0.2, 0.17, 0.43, 0.2], [0.15, 0.22, 0.35, 0.2, 0.08]).ravel()
_RUN_IN_SHARE = 0.05
"""Of a life, within which most of the run-in is over."""
_RISES, _RISE_SD = np.linspace(-2.4, 2.4, 7), 0.1
"""In standard deviations of the logarithm of a worn edge's rise; and one of those."""
RISE_ODDS = np.exp(-(_RISES**2) / 2)
USED = np.r_[np.geomspace(0.03, 0.4, 8), np.arange(0.45, 1.26, 0.05)]
USED_ENDS = USED + np.gradient(USED) / 2
USED_ODDS = np.gradient(np.log(USED))

SPAN_ENDS = np.array([1.2, 2.5, 4, 6, 9, 13, 20, 30, 40, 50, 60, 70, 78, 85, 91, 96]) / 100
"""A path has a value between each two of these shares of the edge's age."""
MIDDLES = (np.r_[0, SPAN_ENDS] + np.r_[SPAN_ENDS, 1]) / 2


@lru_cache(maxsize=32)
def paths_to(worn_rise: float) -> Paths:
    """(run-ins, the paths that have it, spans): the logarithm of the load over a fresh edge's."""
    run_in, steep_end, rise, used, age = np.ix_(RUN_INS, _STEEP_ENDS, _RISES, USED, MIDDLES)
    used = used * age
    worn = used + run_in * (-np.expm1(-used / _RUN_IN_SHARE) - used) + steep_end * (used**4 - used)
    logs = np.log1p(worn_rise * np.exp(_RISE_SD * rise) * worn)
    return np.asarray(logs, np.float32).reshape(len(RUN_INS), -1, len(MIDDLES))


def _nearness(values: Floats, sd: float) -> Floats:
    near: Floats = np.exp(-(((values[:, None] - values) / sd) ** 2) / 2)
    near /= near.sum(1, keepdims=True)
    return near


LIKE_SHAPES = np.kron(_nearness(RUN_INS, 0.05), _nearness(_STEEP_ENDS, 0.08))
"""The chance of each shape, for an edge of a tool that has had another."""
