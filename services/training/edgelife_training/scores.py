"""How good estimates were, by the measures of the two papers and of Saxena et al. (2010)."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.dataset import Life
from edgelife.tooling.fixed_interval import OVERRUN_COST, Cost, cost_of
from edgelife_training.labels import lengths, true_rul_s
from edgelife_training.streaming import LifeEstimates

LATE_SHARE = 0.2
ALPHA = 0.2
HORIZON_BAND = 0.1
"""As a share of the whole life."""


class RulScores(Struct, frozen=True):
    """Pooled over every row before the end, of the lives whose end was seen."""

    lives: int
    mae_s: float
    rmse_s: float
    mape: float
    """A fraction, like every share here."""
    late_rmse_s: float | None
    alpha_lambda: float
    """The share of estimates within `ALPHA` of the true remaining life."""
    horizon_s: float
    """For how long before its end a life's error stayed within `HORIZON_BAND`, on average."""
    coverage: float
    last_third_coverage: float | None
    width_s: float


class WearScores(Struct, frozen=True):
    """Pooled over measured wear. Interpolated labels are never scored."""

    readings: int
    mae_um: float
    rmse_um: float
    mape: float | None
    fraction_rmse: float
    """Of the remaining-wear fraction, which is (limit - wear) / limit."""


class Scores(Struct, frozen=True):
    """A part is None if the lives have no truth for it, or the model no word on it."""

    rul: RulScores | None
    wear: WearScores | None
    change_now: Cost | None


def score_estimates(
    estimates: Sequence[LifeEstimates],
    limit_um: float | None,
    late_s: float | None = None,
    overrun_cost: float = OVERRUN_COST,
) -> Scores:
    """Late life is the last `late_s` seconds, or else the last `LATE_SHARE` of each life."""
    return Scores(
        _rul_scores(estimates, limit_um, late_s),
        _wear_scores(estimates, limit_um) if limit_um else None,
        change_scores([(x.life, x.change_now_s) for x in estimates], limit_um, overrun_cost),
    )


def change_scores(
    changes: Sequence[tuple[Life, float | None]],
    limit_um: float | None,
    overrun_cost: float = OVERRUN_COST,
) -> Cost | None:
    """Takes each life with the age at which it would have been changed, if at all."""
    lasted_s, ended = lengths([life for life, _ in changes], limit_um)
    change_s = np.array([age_s for _, age_s in changes], np.float64)
    return cost_of(lasted_s, ended, change_s, overrun_cost) if ended.any() else None


def _rul_scores(
    estimates: Sequence[LifeEstimates], limit_um: float | None, late_s: float | None
) -> RulScores | None:
    tables = []
    for each in estimates:
        truth_s = true_rul_s(each.life, limit_um)
        life_s = truth_s + each.life.age_s
        table = np.array([truth_s, life_s, each.rul_s, each.rul_low_s, each.rul_high_s])
        if (scored := (truth_s > 0) & np.isfinite(each.rul_s)).any():
            tables.append(table[:, scored])
    if not tables:
        return None
    truth_s, life_s, likely_s, low_s, high_s = np.concatenate(tables, axis=1)
    errors_s = np.abs(likely_s - truth_s)
    late = truth_s <= (late_s or LATE_SHARE * life_s)
    covered = (low_s <= truth_s) & (truth_s <= high_s)
    return RulScores(
        lives=len(tables),
        mae_s=float(errors_s.mean()),
        rmse_s=rms(errors_s),
        mape=float(np.mean(errors_s / truth_s)),
        late_rmse_s=rms(errors_s[late]) if late.any() else None,
        alpha_lambda=float(np.mean(errors_s <= ALPHA * truth_s)),
        horizon_s=float(np.mean([_horizon_s(*table[:3]) for table in tables])),
        coverage=float(covered.mean()),
        last_third_coverage=_mean(covered[truth_s <= life_s / 3]),
        width_s=float(np.mean(high_s - low_s)),
    )


def _horizon_s(
    truth_s: NDArray[np.float64], life_s: NDArray[np.float64], likely_s: NDArray[np.float64]
) -> float:
    within = np.abs(likely_s - truth_s) <= HORIZON_BAND * life_s
    stays_within = np.logical_and.accumulate(within[::-1])[::-1]
    return float(truth_s[stays_within].max(initial=0))


def _wear_scores(estimates: Sequence[LifeEstimates], limit_um: float) -> WearScores | None:
    pairs = [
        np.array([each.life.wear_um, each.wear_um])[:, each.life.measured] for each in estimates
    ]
    table = np.concatenate([np.empty((2, 0)), *pairs], axis=1)
    truth_um, guess_um = table[:, np.isfinite(table).all(axis=0)]
    if not truth_um.size:
        return None
    errors_um, worn = np.abs(guess_um - truth_um), truth_um > 0
    mape = _mean(errors_um[worn] / truth_um[worn])
    rmse_um = rms(errors_um)
    return WearScores(len(truth_um), float(errors_um.mean()), rmse_um, mape, rmse_um / limit_um)


def rms(errors: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _mean(values: NDArray[np.generic]) -> float | None:
    return float(values.astype(float).mean()) if values.size else None
