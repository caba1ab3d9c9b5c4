"""Would following the alarms have cost less than changing edges at the best fixed interval?"""

from typing import Literal, NamedTuple

import numpy as np

from edgelife.prior import Z90
from edgelife.tooling.fixed_interval import Cost, Numbers, best_interval_s, cost_of, cost_ratio

FEWEST_LIVES = 5

Winner = Literal["edgelife", "fixed interval", "too close to call"]


class BackTest(NamedTuple):
    advice: Cost
    fixed: Cost
    interval_s: float
    saving: float
    """The share of the fixed interval's cost that the advice saves. It may be negative."""
    winner: Winner


def back_test(
    life_s: Numbers, cut_s: Numbers, advised_s: Numbers, overrun_cost: float
) -> BackTest | None:
    """`life_s` is NaN where the end is not known, and `advised_s` where no alarm came.

    Doubt favours the fixed interval: it is chosen in hindsight on these very lives, and the advice
    is credited with no cutting after an edge really came out. There is no verdict on few ends, nor
    on those of a minority of the edges, which would be the ones that went wrong.
    """
    ended = np.isfinite(life_s)
    if ended.sum() < max(FEWEST_LIVES, len(ended) / 2):
        return None
    lasted_s, stop_s = np.where(ended, life_s, cut_s), np.fmin(advised_s, cut_s)
    interval_s = best_interval_s(lasted_s, ended, overrun_cost)
    advice, fixed = (cost_of(lasted_s, ended, each, overrun_cost) for each in (stop_s, interval_s))
    ratio, error = cost_ratio(lasted_s, ended, stop_s, interval_s, overrun_cost)
    winner: Winner = "edgelife" if ratio < 1 else "fixed interval"
    if abs(np.log(ratio)) <= max(Z90 * error, 0.01):
        winner = "too close to call"
    return BackTest(advice, fixed, interval_s, 1 - ratio, winner)
