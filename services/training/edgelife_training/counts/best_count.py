"""The count that would have cost least, how sure that is, and what it would have saved."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgelife.tooling.fixed_interval import Flags, Numbers, best_interval_s, outcomes

FEWEST_ENDS = 3
_RESAMPLES = 200
_FOLDS = 20
_Some = NDArray[np.bool_ | np.int64]


@dataclass(frozen=True)
class BestCount:
    """Each range is the middle 90% of the figure, over the lives resampled."""

    count: float
    count_range: tuple[float, float]
    saving: float
    """The share of the cost, against changing the edges as they were changed. It may be a loss."""
    saving_range: tuple[float, float]


def best_count(
    lasted: Numbers, ended: Flags, pulled: Flags, overrun_cost: float
) -> BestCount | None:
    """None with too few lives that `ended`. Those `pulled` came out by the shop's own count.

    The saving is measured with each life under a count that was chosen without it.
    """
    if ended.sum() < FEWEST_ENDS:
        return None

    def chosen(lives: _Some) -> float:
        return best_interval_s(lasted[lives], ended[lives], overrun_cost)

    # Sorted, so that the order of a log's rows changes nothing.
    order = np.lexsort((pulled, ended, lasted))
    lasted, ended, pulled = lasted[order], ended[order], pulled[order]
    lives = len(lasted)
    folds = np.arange(lives) % _FOLDS
    counts = np.array([chosen(folds != fold) for fold in range(min(lives, _FOLDS))])[folds]
    as_changed = np.where(pulled, lasted, np.nan)

    def cost(lives: _Some, changed: Numbers) -> float:
        edges, lengths = outcomes(lasted[lives], ended[lives], changed[lives], overrun_cost)
        return float(edges.sum() / lengths.sum())

    def saving(lives: _Some) -> float:
        return 1 - cost(lives, counts) / cost(lives, as_changed)

    def with_range(figure: Callable[[_Some], float]) -> tuple[float, tuple[float, float]]:
        random = np.random.default_rng(0)
        resampled = [figure(random.integers(lives, size=lives)) for _ in range(_RESAMPLES)]
        likely, (low, high) = figure(np.arange(lives)), np.quantile(resampled, [0.05, 0.95])
        return likely, (float(min(low, likely)), float(max(high, likely)))

    return BestCount(*with_range(chosen), *with_range(saving))
