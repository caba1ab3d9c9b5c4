"""What an edge's load says with no model: its rise since the first cuts."""

import math
from collections.abc import Mapping

from msgspec import Struct

from edgelife.inputs import BASELINE_ROWS

_MOST_CONDITIONS = 64
_CONDITION_STEP = 0.05
_SMOOTHING = 0.2


class LoadRise(Struct):
    """Compares like with like: each set of cutting conditions has a fresh level of its own."""

    fresh: dict[str, tuple[float, int]] = {}
    """By conditions: what the load would be on a new edge, and from how many windows."""
    rise: float = 0.0
    """Smoothed; 0.25 is a quarter above the first cuts."""
    highest: float = 0.0
    looked_fresh: int = 0
    """Windows in a row in which a clearly worn edge cut like a new one."""

    def take(self, load: float, conditions: Mapping[str, float]) -> None:
        key = _rounded(conditions)
        level, windows = self.fresh.get(key, (0.0, 0))
        if windows < BASELINE_ROWS:
            # Conditions first met in mid-life inherit the rise so far: a change of feed is no wear.
            if not windows and len(self.fresh) >= _MOST_CONDITIONS:
                del self.fresh[min(self.fresh, key=lambda each: self.fresh[each][1])]
            self.fresh[key] = level + (load / (1 + self.rise) - level) / (windows + 1), windows + 1
            return
        rise = load / level - 1
        fell_back = self.highest > 0.25 and rise < 0.25 * self.highest
        self.looked_fresh = self.looked_fresh + 1 if fell_back else 0
        # One wild window, such as a hard spot, may move the average only so far.
        self.rise += _SMOOTHING * min(max(rise - self.rise, -0.25), 0.25)
        self.highest = max(self.highest, self.rise)


def _rounded(conditions: Mapping[str, float]) -> str:
    if not conditions:
        return ""
    return " ".join(
        f"{round(math.log(abs(value)) / _CONDITION_STEP) if value else '-'}"
        for _, value in sorted(conditions.items())
    )
