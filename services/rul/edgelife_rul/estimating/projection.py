"""Projects wear to the limit along the typical curve, and weighs that against another estimate."""

from math import exp, hypot, log, sqrt

from edgelife.messages import Interval
from edgelife.prior import Z90, Prior

_NEAR_END = 0.1
"""Lives left are compared as ratios down to this share of a life, and as differences below it."""
_BLIND = 1.5
"""Before an edge has shown its pace, wear says this many times less of it than was known."""
_TOO_LITTLE = 1e-3
"""Of a life, or of a second: less says nothing of an edge's pace."""


def with_wear(
    left_s: Interval, age_s: float, wear_um: float, sd_um: float, news: float, prior: Prior
) -> Interval:
    """Revises the life left, given wear. `news`, from 0 to 1, is how much of that it lacked."""
    if age_s + left_s.likely < _TOO_LITTLE:
        return left_s
    near_s = _NEAR_END * (age_s + left_s.likely)
    by_wear, by_wear_sd = _project(left_s, age_s, wear_um, sd_um, near_s, prior)
    before = log(left_s.likely + near_s)
    below, above = before - log(left_s.low + near_s), log(left_s.high + near_s) - before
    variance = news * ((below + above) / (2 * Z90)) ** 2
    weight = variance / (variance + by_wear_sd**2)
    narrowing = sqrt(1 - weight)
    # Close to the limit, wear decides, however sure the other estimate was.
    after = before + max(weight, news * prior.share_used(wear_um) ** 4) * (by_wear - before)
    likely_s = max(0.0, exp(after) - near_s)
    low_s = max(0.0, exp(after - narrowing * below) - near_s)
    high_s = max(0.0, exp(after + narrowing * above) - near_s)
    # A longer life is less sure in seconds. Only the hopeful bound is reined in for that.
    widest_s = max((left_s.high - left_s.low) * sqrt(narrowing), 2 * (likely_s - low_s))
    return Interval(likely_s, low_s, min(high_s, low_s + widest_s))


def _project(
    left_s: Interval, age_s: float, wear_um: float, sd_um: float, near_s: float, prior: Prior
) -> tuple[float, float]:
    """The logarithm of `near_s` plus the life left, and its standard deviation."""
    reach_um = Z90 * hypot(sd_um, prior.curve_scatter * max(0.0, prior.limit_um - wear_um))
    used = prior.share_used(wear_um)
    least_used = prior.share_used(wear_um - reach_um)
    most_used = prior.share_used(wear_um + reach_um)
    pace_sd = 2.5 * prior.curve_scatter  # edges that stray from the curve also change their pace
    life_s = age_s + left_s.likely
    unknown = (left_s.high - left_s.low) / life_s
    blur = _BLIND * unknown
    if min(used, age_s) > _TOO_LITTLE:
        # The edge's own pace so far counts more, the further it has come and the less was known.
        blur = hypot((most_used - least_used) / used, Z90 * pace_sd / used)
        life_s *= (age_s / used / life_s) ** (unknown**2 / (unknown**2 + blur**2))
    pace_sd = max(pace_sd, min(blur, _BLIND * unknown) / (2 * Z90))
    likely_s = (1 - used) * life_s
    span = log(((1 - least_used) * life_s + near_s) / ((1 - most_used) * life_s + near_s))
    sd = hypot(span / (2 * Z90), pace_sd * likely_s / (likely_s + near_s), _TOO_LITTLE)
    return log(likely_s + near_s), sd
