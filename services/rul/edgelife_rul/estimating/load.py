"""What an edge's load says with no model, counted down from its latest part."""

from edgelife.messages import Interval, LoadTrend

_TELLING = 0.5
"""The share of a life before which the load says too little of it."""
_MARGIN = 1.14
"""The edge may have used so many times as much. This brings change now at 84% of the life."""


def left_by_load(trend: LoadTrend | None, age_s: float) -> Interval | None:
    if trend is None or trend.used < _TELLING:
        return None
    used = trend.used + (age_s - trend.age_s) / trend.life_s
    likely_s, low_s = (max(0.0, 1 - each) * trend.life_s for each in (used, _MARGIN * used))
    return Interval(likely_s, low_s, 2 * likely_s + age_s / 2)
