"""A log-normal fit of lives, some of them censored, to their cutting conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import special

from edgelife.prior import Z90

Array = NDArray[np.float64]

ENOUGH_FAILURES = 5
"""With fewer, the spread of lives is partly assumed and intervals are marked as unchecked."""
_ASSUMED_SD = 0.4
_SD_RANGE = (0.02, 3.0)
_SDS_TRIED = 11
_SLOPE_SDS = (0.1, 0.25, 0.6)
"""How far a step in a condition may be expected to move the logarithm of life."""
_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Survival:
    median_s: float
    log_sd: float
    slopes: Array
    """Of the logarithm of life on each condition. Empty if conditions do not help."""
    widening: float
    """Student's correction to an interval drawn from so few lives."""
    evidence: float
    """The logarithm of the marginal likelihood, up to a constant."""


def fit_survival(
    lasted_s: Array, failed: NDArray[np.bool_], conditions: Array, families: Sequence[str] = ()
) -> Survival:
    """`conditions` is (lives, n) and centred. `families` names the family of each column.

    The slopes of a family, such as those of all the machines, are pooled: they are shrunk together
    by as much as the evidence favours, and left out if it favours that.
    """
    log_life, slope_sds = np.log(lasted_s), np.zeros(conditions.shape[1])
    fits = [_fit(log_life, failed, conditions, slope_sds)]
    for family in dict.fromkeys(families if failed.sum() >= 3 else ()):
        tried = [np.where(np.equal(families, family), sd, slope_sds) for sd in _SLOPE_SDS]
        sloped = [_fit(log_life, failed, conditions, sds) for sds in tried]
        evidence = np.array([fit.evidence for fit in sloped])
        overall = float(special.logsumexp(evidence, b=1 / len(evidence)))
        if overall > fits[-1].evidence:
            slope_sds = special.softmax(evidence) @ tried
            fits.append(replace(_fit(log_life, failed, conditions, slope_sds), evidence=overall))
    return fits[-1] if slope_sds.any() else replace(fits[-1], slopes=np.empty(0))


def _fit(
    log_life: Array, failed: NDArray[np.bool_], conditions: Array, slope_sds: Array
) -> Survival:
    """Averages over the spread, since the likeliest one is too small where slopes are many."""
    failures, used = int(failed.sum()), slope_sds > 0
    design = np.column_stack([np.ones(len(failed)), conditions[:, used]])
    # With no failure to go by, the median is drawn toward the oldest edge.
    pull = np.r_[1e-6 if failures else 6.0, slope_sds[used] ** -2]
    sd_pull = 6.0 if failures < ENOUGH_FAILURES else 1.0
    low, high = np.log(_SD_RANGE)
    for _ in ("coarse", "fine"):
        log_sds, step = np.linspace(low, high, _SDS_TRIED, retstep=True)
        fitted, evidence, spent = _fit_each(
            log_life - log_life.max(), failed, design, pull, log_sds
        )
        evidence -= sd_pull * (log_sds - np.log(_ASSUMED_SD)) ** 2 / 2
        reach = max(step, 3 / np.sqrt(2 * failures + sd_pull))
        best = log_sds[evidence.argmax()]
        low, high = np.clip([best - reach, best + reach], *np.log(_SD_RANGE))
    weights = special.softmax(evidence)
    intercept, *found = weights @ fitted
    slopes = np.zeros(len(used))
    slopes[used] = found
    lives, parameters = max(failures, 2), weights @ spent
    student = special.stdtrit(max(lives - parameters, 3), 0.95) / Z90
    return Survival(
        float(np.exp(log_life.max() + intercept)),
        float(np.exp(weights @ log_sds)),
        slopes,
        float(student * np.sqrt(1 + parameters / lives)),
        float(special.logsumexp(evidence, b=step)),
    )


def _fit_each(
    log_life: Array, failed: NDArray[np.bool_], design: Array, pull: Array, log_sds: Array
) -> tuple[Array, Array, Array]:
    """For each spread: the coefficients, the evidence, and how many of them the lives decide.

    By Newton's method and Laplace's approximation, for all the spreads at once.
    """
    sd = np.exp(log_sds)[:, None]
    fitted = np.zeros((len(sd), len(pull)))
    for _ in range(_MOST_STEPS):
        z = (log_life - fitted @ design.T) / sd
        log_alive = special.log_ndtr(-z)
        hazard = np.exp(-(z**2) / 2 - log_alive) / np.sqrt(2 * np.pi)
        bend = np.where(failed, 1, np.clip(hazard * (hazard - z), 0, 1)) / sd**2
        curvature = (design.T * bend[:, None]) @ design + np.diag(pull)
        gradient = (np.where(failed, z, hazard) / sd) @ design - pull * fitted
        change = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        if np.abs(change).max() < 1e-4:
            break
        fitted += change
    misfit = np.where(failed, z**2 / 2 + np.log(sd), -log_alive).sum(1) + fitted**2 @ pull / 2
    occam = (np.linalg.slogdet(curvature)[1] - np.log(pull).sum()) / 2
    decided = len(pull) - np.linalg.inv(curvature).diagonal(axis1=1, axis2=2) @ pull
    return fitted, -misfit - occam, decided
