"""Would following the alarms have cost less than changing edges at the best fixed interval?"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgelife.prior import Z90

FEWEST_LIVES = 5

Seconds = NDArray[np.float64]
Winner = Literal["edgelife", "fixed interval", "too close to call"]


class Policy(NamedTuple):
    life_used: float
    """The share of all the cutting time that the edges had in them."""
    overruns: int
    cost_per_hour: float
    """In edges, for an hour of cutting."""


class BackTest(NamedTuple):
    advice: Policy
    fixed: Policy
    interval_s: float
    saving: float
    """The share of the fixed interval's cost that the advice saves. It may be negative."""
    winner: Winner


def back_test(
    life_s: Seconds, cut_s: Seconds, advised_s: Seconds, overrun_cost: float
) -> BackTest | None:
    """None for too few lives. `advised_s` is NaN where no alarm came.

    Each edge costs 1, and `overrun_cost` more if it is still cutting when its life ends. Doubt
    favours the fixed interval: it is chosen in hindsight on these very lives, and the advice is
    credited with no cutting after an edge really came out.
    """
    if len(life_s) < FEWEST_LIVES:
        return None
    stop_s = np.fmin(advised_s, cut_s)
    advice, advice_pulls = _outcomes(life_s, stop_s, stop_s >= life_s, overrun_cost)
    interval_s = _best_interval_s(life_s, overrun_cost)
    fixed_stop_s = np.full_like(life_s, interval_s)
    fixed, fixed_pulls = _outcomes(life_s, fixed_stop_s, interval_s > life_s, overrun_cost)

    ratio = advice.cost_per_hour / fixed.cost_per_hour
    # The delta method: how far the ratio's logarithm would move with other lives like these.
    error = float(np.std(advice_pulls - fixed_pulls, ddof=1)) / np.sqrt(len(life_s))
    winner: Winner = "edgelife" if ratio < 1 else "fixed interval"
    if abs(np.log(ratio)) <= max(Z90 * error, 0.01):
        winner = "too close to call"
    return BackTest(advice, fixed, interval_s, 1 - ratio, winner)


def _outcomes(
    life_s: Seconds, stop_s: Seconds, overran: NDArray[np.bool_], overrun_cost: float
) -> tuple[Policy, Seconds]:
    """Also gives each life's pull on the logarithm of the cost per hour."""
    used_s = np.minimum(stop_s, life_s).clip(1e-3)
    cost = 1 + overrun_cost * overran
    policy = Policy(
        float(used_s.sum() / life_s.sum()),
        int(overran.sum()),
        float(3600 * cost.sum() / used_s.sum()),
    )
    return policy, cost / cost.mean() - used_s / used_s.mean()


def _best_interval_s(life_s: Seconds, overrun_cost: float) -> float:
    """Between two lives a longer interval is always cheaper, so the best is one of the lives."""
    lives_s = np.sort(life_s)
    shorter = np.arange(len(lives_s))
    used_s = np.cumsum(lives_s) + lives_s * (len(lives_s) - 1 - shorter)
    return float(lives_s[np.argmin((len(lives_s) + overrun_cost * shorter) / used_s)])
