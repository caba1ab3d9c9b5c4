"""How long an edge may still cut under the change rule that came with its model."""

from edgelife.plant.schema import CHANGE_NOW_SHARE
from edgelife.prior import Prior
from edgelife_rul.estimating.count import CountLeft
from edgelife_rul.estimating.edge_in_use import EdgeInUse

BY_RULE = ("model", "survival")
"""The methods whose estimate is the model's own, and is judged by its rule alone."""
_WARY_LEAD = 0.25
"""A reading brings the count forward only once it leaves less than this share of the life."""


def until_change_s(life: EdgeInUse, prior: Prior | None, count: CountLeft) -> float | None:
    """Negative once the change is due. None if no model has brought a rule."""
    if prior is None or (rule := prior.rule) is None:
        return None
    by_count_s = rule.count_s - life.age_s
    if rule.provisional and count.left_s is not None:
        by_count_s = count.left_s
    lead = rule.lead if life.sensed else None
    if lead is None and life.reading is None:
        return by_count_s

    left_s = life.belief.remaining_s(life.age_s, prior)
    whole_s = life.age_s + left_s.likely
    if not life.edge.known_age:
        whole_s = max(whole_s, prior.median_life_s)
    if lead is None:
        # A reading knows more than the count does, and may lengthen it as far as is safe.
        by_bound_s = left_s.low - CHANGE_NOW_SHARE * whole_s
        return max(by_bound_s, min(by_count_s, left_s.likely - _WARY_LEAD * whole_s))
    by_forecast_s = left_s.likely - lead * whole_s
    if not life.withheld:
        return by_forecast_s
    # The last forecast outlasts a short silence. After a long one, the count takes over.
    grace_s = life.belief.heard_s + lead * whole_s - life.age_s
    return min(by_forecast_s, max(by_count_s, grace_s))
