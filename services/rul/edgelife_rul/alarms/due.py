"""The rule that says when an edge is due for a change."""

from edgelife.messages import Estimate, ToolSettings
from edgelife.plant.schema import CHANGE_NOW_SHARE, CHANGE_SOON_SHARE
from edgelife_rul.estimating.change_rule import BY_RULE
from edgelife_rul.estimating.estimate import is_guessed

NOT_DUE, SOON, NOW = range(3)
_NEVER = -1.0


def due(estimate: Estimate, settings: ToolSettings, until_change_s: float | None) -> int:
    """By the model's change rule, if there is one, given how long it lets the edge cut.

    The cautious bound decides where the tool has a lead time of its own, and wherever the estimate
    is not the model's, so that a model takes no protection away.
    """
    if until_change_s is None:
        return _by_bound(estimate, settings, CHANGE_NOW_SHARE, CHANGE_SOON_SHARE)
    whole_s = estimate.age_s + until_change_s
    level = NOT_DUE
    if until_change_s <= 1e-9 * whole_s and not settings.change_now_s:
        level = NOW
    elif until_change_s <= CHANGE_SOON_SHARE * whole_s and not settings.change_soon_s:
        level = SOON
    if estimate.method not in BY_RULE:
        return max(level, _by_bound(estimate, settings, CHANGE_NOW_SHARE, CHANGE_SOON_SHARE))
    return max(level, _by_bound(estimate, settings, _NEVER, _NEVER))


def _by_bound(estimate: Estimate, settings: ToolSettings, now: float, soon: float) -> int:
    """Whether the cautious bound is within the tool's lead times, or else these shares of life."""
    rul_s, used = estimate.rul_s, estimate.used
    if used is None:
        return NOT_DUE
    if rul_s is None:  # it goes by parts alone
        left = 1 - used - 1e-9
        return NOW if left <= now else SOON if left <= soon else NOT_DUE
    cautious_s = rul_s.likely if is_guessed(estimate.method, estimate.edge.known_age) else rul_s.low
    # An edge that has been in other jobs has an age that is no measure of this job's life.
    whole_s = rul_s.likely / (1 - used) if used < 1 else estimate.age_s
    cautious_s -= 1e-9 * whole_s
    if cautious_s <= (settings.change_now_s or now * whole_s):
        return NOW
    return SOON if cautious_s <= (settings.change_soon_s or soon * whole_s) else NOT_DUE
