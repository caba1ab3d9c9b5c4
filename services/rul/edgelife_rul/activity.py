"""What a machine as a whole is doing: cutting or idle, heard from or not."""

from msgspec import Struct

from edgelife.messages import SECOND_NS, Tick, Window
from edgelife.messages.record import TICK_S

_LONGEST_PAUSE_S = 300.0
"""A longer stop is a break or a night, which says nothing of the pace of work."""


class Activity(Struct):
    cutting: bool = False
    tool: str = ""
    job: str = ""
    last_cut_ns: int = 0
    working_s: float = 0.0
    """A clock that stands still in long stops."""
    ticked_ns: int = 0
    unheard_s: float = 0.0
    heard: bool = False
    single_daq_ticks: int = 0
    """How many have come since a second daq service was last reported."""

    def take(self, window: Window, tool: str) -> None:
        self.cutting, self.tool, self.heard, self.unheard_s = window.cut_s > 0, tool, True, 0.0
        if self.cutting or window.running:
            pause_s = (window.time_ns - self.last_cut_ns) / SECOND_NS - window.cut_s
            self.working_s += window.cut_s + min(max(pause_s, 0.0), _LONGEST_PAUSE_S)
            self.last_cut_ns = window.time_ns

    def tick(self, tick: Tick) -> None:
        """Time in which no ticks came is the host's silence, and not the machine's."""
        if not self.heard and self.ticked_ns:
            self.unheard_s += min(max(tick.time_ns - self.ticked_ns, 0) / SECOND_NS, 2 * TICK_S)
        self.single_daq_ticks += 1
        self.ticked_ns, self.heard = tick.time_ns, False
