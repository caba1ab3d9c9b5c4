"""What an edge's load says with no model: when it will have risen to the tool's `load_rise`."""

from edgelife.messages import Interval, LoadTrend

_TELLING = 0.5
"""The share of the worn-out rise below which the load says too little to project."""
_QUICKER = 2.0
"""The load may rise this many times faster, or slower, than it now does."""


def left_by_load(trend: LoadTrend | None, age_s: float, load_rise: float) -> Interval | None:
    if trend is None or trend.rise - 2 * trend.rise_sd < _TELLING * load_rise:
        return None

    def left_s(rise: float) -> float:
        whole_s = min((load_rise - rise) / max(trend.rise_per_s, 1e-12), 1e9)
        return max(0.0, whole_s - (age_s - trend.age_s))

    likely_s = left_s(trend.rise)
    # Doubt counts for little, or a few odd parts would condemn a young edge.
    low_s = left_s(trend.rise + min(trend.rise_sd / 2, 0.05 * load_rise)) / _QUICKER
    return Interval(likely_s, low_s, likely_s * _QUICKER + age_s / 2)
