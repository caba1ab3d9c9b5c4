"""Projects wear to the limit along the typical curve, and weighs that against another estimate."""

from math import exp, hypot, log, sqrt

from edgelife.messages import Interval
from edgelife.prior import Z90, Prior

_NEAR_END = 0.1
"""Lives left are compared as ratios down to this share of a life, and as differences below it."""
_PACE_SD = 0.5
"""Of the logarithm of the pace at which an edge will go through the rest of the curve."""
_SHAPE_SD = 0.25
"""How far an edge's own curve strays from the typical one, as a share of the wear still to come."""


def with_wear(
    left_s: Interval, age_s: float, wear_um: float, sd_um: float, news: float, prior: Prior
) -> Interval:
    """Revises the life left, given wear. `news`, from 0 to 1, is how much of that it lacked."""
    life_s = age_s + left_s.likely
    if life_s <= 0:
        return left_s
    near_s = _NEAR_END * life_s
    reach_um = Z90 * hypot(sd_um, _SHAPE_SD * max(0.0, prior.limit_um - wear_um))
    used = prior.share_used(wear_um)
    least_used = prior.share_used(wear_um - reach_um)
    most_used = prior.share_used(wear_um + reach_um)
    if used > 0 and age_s > 0:
        # The edge's own pace so far counts for more, the further it has come and the less was known.
        unknown = (left_s.high - left_s.low) / life_s
        blur = hypot((most_used - least_used) / used, Z90 * _PACE_SD)
        life_s *= (age_s / used / life_s) ** (sqrt(used) * unknown**2 / (unknown**2 + blur**2))
    likely_s = (1 - used) * life_s
    by_wear = log(likely_s + near_s)
    by_wear_sd = hypot(
        log(((1 - least_used) * life_s + near_s) / ((1 - most_used) * life_s + near_s)) / (2 * Z90),
        _PACE_SD * likely_s / (likely_s + near_s),
        1e-3,
    )

    before = log(left_s.likely + near_s)
    below, above = before - log(left_s.low + near_s), log(left_s.high + near_s) - before
    variance = news * ((below + above) / (2 * Z90)) ** 2
    weight = variance / (variance + by_wear_sd**2)
    narrowing = sqrt(1 - weight)
    # Close to the limit, wear decides, however sure the other estimate was.
    after = before + max(weight, news * used**4) * (by_wear - before)
    return Interval(
        max(0.0, exp(after) - near_s),
        max(0.0, exp(after - narrowing * below) - near_s),
        max(0.0, exp(after + narrowing * above) - near_s),
    )
