"""A load that leaps, or vanishes while the machine feeds. It learns the program's habits."""

from typing import ClassVar

from msgspec import Struct

from edgelife.inputs import BASELINE_ROWS
from edgelife.messages import AlarmKind, Window
from edgelife_rul.estimating.edge_in_use import EdgeInUse

_SPIKE = 2.0
_COLLAPSE = 0.3
_ADVICE = "Check for a broken edge or a missing part."


class Breakage(Struct, tag=True):
    kind: ClassVar[AlarmKind] = "breakage"
    per_tool: ClassVar[bool] = True

    edge: str = ""
    level: float = 0.0
    """The load of the last steady cut."""
    peak: float = 0.0
    windows: int = 0
    unloaded: int = 0
    """Windows that fed with no load since the last steady cut."""
    usually_unloaded: int = 0
    """The longest such run after which the same edge cut again: an approach through air."""

    def take(self, window: Window, life: EdgeInUse) -> str | None:
        if self.edge != life.edge.id:  # a run that ended in a change of edge was no habit
            self.edge, self.unloaded = life.edge.id, 0
        if (load := window.load) is None:
            return None
        experienced = self.windows >= BASELINE_ROWS
        if window.expected_cut and load <= _COLLAPSE * self.level:
            self.unloaded += 1
            if experienced and self.unloaded > self.usually_unloaded + 1:
                return f"the machine is feeding but the load has gone. {_ADVICE}"
            return None
        if experienced and load > _SPIKE * self.peak:
            times, self.peak = load / self.peak, load
            return f"the load jumped to {times:.1f} times its highest. {_ADVICE}"
        if not window.steady or load <= 0:
            return None
        self.usually_unloaded = max(self.usually_unloaded, self.unloaded)
        self.unloaded, self.level = 0, load
        self.peak = max(load, self.peak * 0.9999)
        self.windows += 1
        return ""
