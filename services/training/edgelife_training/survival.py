"""A log-normal fit of lives, some of them censored, to their cutting conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

from edgelife.prior import Z90

Array = NDArray[np.float64]

ENOUGH_FAILURES = 5
"""With fewer, the spread of lives is partly assumed and intervals are marked as unchecked."""
_ASSUMED_SD = 0.4
_LEAST_SD = 0.02
_SLOPE_SDS = (0.1, 0.25, 0.6)
"""How far one standard deviation of a condition may be expected to move the logarithm of life."""


@dataclass(frozen=True, eq=False)
class Survival:
    median_s: float
    log_sd: float
    slopes: Array
    """Of the logarithm of life on each condition."""
    failures: int
    evidence: float
    """The logarithm of the marginal likelihood, up to a constant."""

    @property
    def widening(self) -> float:
        """Student's correction to an interval drawn from so few lives."""
        lives = max(self.failures, 2)
        freedom = max(lives - 1 - len(self.slopes), 3)
        shrunk_by = (lives + 1 + len(self.slopes)) / max(lives - 1, 3)
        return float(stats.t.ppf(0.95, freedom) / Z90 * np.sqrt(max(shrunk_by, 1)))


def fit_survival(lasted_s: Array, failed: NDArray[np.bool_], conditions: Array) -> Survival:
    """By maximum likelihood, given enough failures. `conditions` is (lives, n), standardised.

    Slopes are shrunk by as much as the evidence favours, and left out if it favours that.
    """
    plain = _fit(np.log(lasted_s), failed, np.empty((len(failed), 0)), 1.0)
    if not conditions.size or failed.sum() < 3:
        return plain
    sloped = (_fit(np.log(lasted_s), failed, conditions, sd) for sd in _SLOPE_SDS)
    return max(plain, *sloped, key=lambda fit: fit.evidence)


def _fit(
    log_life: Array, failed: NDArray[np.bool_], conditions: Array, slope_sd: float
) -> Survival:
    failures = int(failed.sum())
    design = np.column_stack([np.ones(len(failed)), conditions])
    # The parameters are the logarithm of the spread, that of the median, and the slopes.
    expected = np.r_[np.log(_ASSUMED_SD), log_life.max(), np.zeros(conditions.shape[1])]
    few = failures - conditions.shape[1] < ENOUGH_FAILURES
    pull = np.r_[6.0 * few, 6.0 * (not failures), np.full(conditions.shape[1], slope_sd**-2)]

    def cost(at: Array) -> tuple[float, Array]:
        sd = np.exp(at[0])
        z = (log_life - design @ at[1:]) / sd
        log_alive = special.log_ndtr(-z)
        hazard = np.exp(-(z**2) / 2 - log_alive) / np.sqrt(2 * np.pi)
        by_z = np.where(failed, z, hazard)
        misfit = np.where(failed, z**2 / 2 + at[0], -log_alive).sum()
        gradient = np.r_[failures - by_z @ z, -by_z @ design / sd]
        return misfit + pull @ (at - expected) ** 2 / 2, gradient + pull * (at - expected)

    bounds = [(np.log(_LEAST_SD), np.log(3))] + [(None, None)] * design.shape[1]
    best = optimize.minimize(cost, expected, jac=True, bounds=bounds, tol=1e-11)
    sd = float(np.exp(best.x[0]))
    # Laplace's approximation, in which only the failures count toward the curvature.
    curvature = design[failed].T @ design[failed] / sd**2 + np.diag(pull[1:])
    occam = np.linalg.slogdet(curvature)[1] / 2 + conditions.shape[1] * np.log(slope_sd)
    return Survival(float(np.exp(best.x[1])), sd, best.x[2:], failures, -best.fun - occam)
