"""What an edge's load says with no model: its rise since the first cuts, and sudden changes."""

import math
from collections.abc import Mapping

from msgspec import Struct

from edgelife.inputs import BASELINE_ROWS
from edgelife.messages import Window

_MOST_CONDITIONS = 64
_CONDITION_STEP = 0.05
_SMOOTHING = 0.2
_SPIKE = 2.0
_COLLAPSE = 0.3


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

    @property
    def seems_renewed(self) -> bool:
        return self.looked_fresh == 3


class BreakageWatch(Struct):
    """Belongs to the tool and not the edge, since it learns the habits of the tool's program."""

    level: float = 0.0
    """The load of the last steady cut."""
    peak: float = 0.0
    windows: int = 0
    unloaded: int = 0
    """Windows that fed with no load since the last steady cut."""
    usually_unloaded: int = 0
    """The longest such run after which the same edge cut again: an approach through air."""

    def take(self, window: Window) -> str | None:
        """What looks wrong; empty if the window cut normally, and None if it tells nothing."""
        if window.load is None:
            return None
        if window.expected_cut and window.load <= _COLLAPSE * self.level:
            self.unloaded += 1
            missing = self.windows >= BASELINE_ROWS and self.unloaded > self.usually_unloaded + 1
            return "the machine is feeding but the load has gone" if missing else None
        if self.windows >= BASELINE_ROWS and window.load > _SPIKE * self.peak:
            jump = f"the load jumped to {window.load / self.peak:.1f} times its highest"
            self.peak = window.load
            return jump
        if not window.steady or window.load <= 0:
            return None
        self.usually_unloaded = max(self.usually_unloaded, self.unloaded)
        self.unloaded, self.level = 0, window.load
        self.peak = max(window.load, self.peak * 0.9999)
        self.windows += 1
        return ""

    def renew(self) -> None:
        """A run that ended in a change of edge was no habit."""
        self.unloaded = 0


def _rounded(conditions: Mapping[str, float]) -> str:
    if not conditions:
        return ""
    return " ".join(
        f"{round(math.log(abs(value)) / _CONDITION_STEP) if value else '-'}"
        for _, value in sorted(conditions.items())
    )
