"""What an edge's load says with no model: when it will have risen to the tool's `load_rise`."""

from edgelife.messages import Interval, LoadTrend

_TELLING = 0.25
"""The share of the worn-out rise below which the load says too little to project."""
_QUICKER = 2.0
"""The load may rise this many times faster, or slower, than it now does."""


def left_by_load(trend: LoadTrend | None, age_s: float, load_rise: float) -> Interval | None:
    if trend is None or trend.rise - 2 * trend.rise_sd < _TELLING * load_rise:
        return None
    left_s = min((load_rise - trend.rise) / max(trend.rise_per_s, 1e-12), 1e9)
    likely_s = max(0.0, left_s - (age_s - trend.age_s))
    return Interval(likely_s, likely_s / _QUICKER, likely_s * _QUICKER + age_s / 2)
