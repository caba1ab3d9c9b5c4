"""The rule that says when an edge is due for a change."""

from edgelife.messages import Estimate, ToolSettings
from edgelife.plant.schema import CHANGE_NOW_SHARE, CHANGE_SOON_SHARE
from edgelife.prior import Prior
from edgelife_rul.estimating.estimate import is_guessed

NOT_DUE, SOON, NOW = range(3)


def due(estimate: Estimate, settings: ToolSettings, prior: Prior | None) -> int:
    """`SOON` or `NOW` when the cautious bound is within that alarm's lead time."""
    rul_s, used = estimate.rul_s, estimate.used
    if used is None:
        return NOT_DUE
    if rul_s is None:  # it goes by parts alone
        left = 1 - used - 1e-9
        return NOW if left <= CHANGE_NOW_SHARE else SOON if left <= CHANGE_SOON_SHARE else NOT_DUE
    cautious_s = rul_s.likely if is_guessed(estimate.method, estimate.edge.known_age) else rul_s.low
    # An edge that has been in other jobs has an age that is no measure of this job's life.
    whole_s = rul_s.likely / (1 - used) if used < 1 else estimate.age_s
    cautious_s -= 1e-9 * whole_s
    if cautious_s <= (settings.change_now_s or CHANGE_NOW_SHARE * whole_s):
        return NOW
    return (
        SOON if cautious_s <= (settings.change_soon_s or CHANGE_SOON_SHARE * whole_s) else NOT_DUE
    )
