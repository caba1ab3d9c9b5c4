"""Chooses the features that track a target, and weighs each by how much it tells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgelife_training.survival import Array

_MOST_FEATURES = 64
_LEAST_RELEVANCE = 0.01
"""Of the most relevant feature's."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Some features, standardised and then emphasised by how well each alone tracks a target.

    With a dozen lives, searching for the best few features finds luck, so many are kept.
    """

    chosen: NDArray[np.intp]
    mean: Array
    factor: Array
    votes: Array
    """A column that sums the result into one index, which rises with the target."""

    @classmethod
    def fit(
        cls, features: Array, target: Array, weight: Array, sharpness: float, rivals: int
    ) -> Self:
        """The first `rivals` features compete, and the rest are kept. `weight` sums to one.

        A feature's share is its ratio of explained to unexplained variance, to this `sharpness`.
        """
        mean = (weight.T @ features)[0]
        centred, wanted = features - mean, target - np.sum(weight * target)
        sd = np.sqrt(np.einsum("r,rf,rf->f", weight[:, 0], centred, centred))
        # A feature that is constant but for rounding would otherwise be blown up into a signal.
        sd = np.where(sd > 1e-5, sd, np.inf)
        spread = np.sqrt(np.sum(weight * wanted**2) + 1e-12)
        correlation = ((weight * wanted).T @ centred)[0] / sd / spread
        explained = np.minimum(correlation[:rivals] ** 2, 0.98)
        shares = (explained / (1 - explained) + 1e-12) ** sharpness
        # Most shares are zero, so that a plant need not supply every column.
        shares[shares < _LEAST_RELEVANCE * shares.max(initial=0)] = 0
        shares[np.argsort(shares)[:-_MOST_FEATURES]] = 0
        shares = np.r_[shares / shares.sum(), np.ones(len(sd) - rivals)]
        chosen = np.flatnonzero(shares)
        emphasis = np.sqrt(shares[chosen])
        votes = emphasis * np.sign(correlation[chosen])
        return cls(chosen, mean[chosen], emphasis / sd[chosen], votes[:, None])

    def best(self, count: int) -> Self:
        kept = np.argsort(-np.abs(self.votes[:, 0]))[:count]
        return type(self)(self.chosen[kept], self.mean[kept], self.factor[kept], self.votes[kept])

    def __call__(self, features: Array) -> Array:
        return (features[:, self.chosen] - self.mean) * self.factor
