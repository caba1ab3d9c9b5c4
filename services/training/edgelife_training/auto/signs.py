"""The four ways in which each column is read for signs of wear."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edgelife.dataset import Dataset
from edgelife_training.clock import Scale
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts


@dataclass(frozen=True, eq=False)
class Signs:
    """Each is (rows, columns), averaged over the recent windows, in shares of its range."""

    level: Array
    log_level: Array
    rise: Array
    """Since the edge's first cuts, which takes out what differs between set-ups."""
    log_rise: Array

    @classmethod
    def read(cls, cuts: Cuts, scale: Scale, steps: int) -> Self:
        level = np.full(steps, 1 / steps) @ scale.bounded(cuts.recent)
        first = scale.bounded(cuts.baseline)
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
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        each_way = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(arrays, axis) for arrays in each_way))


def fit_scale(dataset: Dataset) -> Scale:
    """Bounds each column a little beyond its usual range, so that no spike can rule a forecast."""
    rows = np.concatenate([life.values for life in dataset.lives])
    least, most = np.nanquantile(rows, [0.01, 0.99], axis=0).astype(np.float64)
    return Scale.fit(least, most, margin=0.25)


def _nonzero(span: Array) -> Array:
    return np.where(span > 0, span, np.inf)
