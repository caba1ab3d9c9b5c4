"""One outage, from when sight of a machine is lost until it is back and accounted for."""

from typing import Self

from msgspec import Struct

from edgelife.messages import SECOND_NS, Gap, Window
from edgelife.tooling.ids import path_of
from edgelife_inference.edges.odometer import Work
from edgelife_inference.edges.tools import Tools

_CONTROL_WAIT_S = 10.0
"""After a restart the sensors may be read a little before the control is."""


class Outage(Struct, array_like=True):
    """It is also one if only the control is lost: then the cutting is seen, but not whose it is."""

    start_ns: int
    readings: dict[str, Work]
    """Each tool's odometer when it began."""
    was_working: bool
    reason: str = ""
    """Why signals were lost; empty if they were not, or if that has been reported."""
    unheard_s: float = 0.0
    """For how long neither the sensors nor the control were heard."""
    blind_paths: list[str] = []
    waited_s: float = 0.0
    nameless_s: float = 0.0
    """For how long only the sensors were heard, so that nothing named the tool."""
    nameless_cut_s: float = 0.0

    @classmethod
    def begin(cls, start_ns: int, tools: Tools, was_working: bool) -> Self:
        readings = {name: ledger.odometer.reading for name, ledger in tools.ledgers.items()}
        return cls(start_ns, readings, was_working)

    def lose_signals(self, reason: str, unheard_s: float) -> None:
        self.reason, self.waited_s = self.reason or reason, 0.0
        self.unheard_s += unheard_s

    def take_gap(self, gap: Gap, label_ns: int) -> None:
        """`label_ns` is how far time has been accounted for."""
        until_ns = gap.time_ns if gap.unheard else gap.start_ns
        self.lose_signals(gap.reason, max(0, until_ns - label_ns) / SECOND_NS)
        if (path := path_of(gap.tool)) not in self.blind_paths:
            self.blind_paths.append(path)

    def take_window(self, window: Window, label_ns: int, lacks_control: bool) -> bool:
        """Whether it is time to account for what was missed."""
        length_s = (window.time_ns - max(window.start_ns, label_ns)) / SECOND_NS
        if lacks_control and length_s > 0:
            self.nameless_s += length_s
            self.nameless_cut_s += window.cut_s
        if self.reason:
            self.unheard_s += max(0, window.start_ns - label_ns) / SECOND_NS
            self.waited_s += max(0.0, length_s)
        if (path := path_of(window.tool)) in self.blind_paths:
            self.blind_paths.remove(path)
        return not self.blind_paths and (not lacks_control or self.waited_s > _CONTROL_WAIT_S)

    def await_control(self) -> None:
        """The lost signals are accounted for, but the control is still not heard."""
        self.reason, self.unheard_s, self.waited_s = "", 0.0, 0.0
