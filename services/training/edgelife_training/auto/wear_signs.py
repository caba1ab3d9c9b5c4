"""The four ways in which each column is read for signs of wear."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edgelife_training.conditions import Scale
from edgelife_training.survival import Array


@dataclass(frozen=True, eq=False)
class Signs:
    """Each is (rows, signal columns), averaged over the recent windows, in shares of its range."""

    level: Array
    log_level: Array
    rise: Array
    """Since the edge's first cuts, which takes out what differs between set-ups."""
    log_rise: Array

    @classmethod
    def read(cls, level: Array, baseline: Array, scale: Scale) -> Self:
        """`level` is within the scale's bounds."""
        first = scale.bounded(baseline)
        log_level, log_first = scale.relative(level), scale.relative(first)
        span = _nonzero(scale.high - scale.low)
        log_span = _nonzero(scale.relative(scale.high) - scale.relative(scale.low))
        return cls(
            level / span,
            log_level / log_span,
            (level - first) / span,
            (log_level - log_first) / log_span,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        each_way = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, each_way))


def _nonzero(span: Array) -> Array:
    return np.where(span > 0, span, np.inf)
