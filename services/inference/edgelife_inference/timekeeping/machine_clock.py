"""What time it is on a machine, by the labels of its windows and whatever other clocks say."""

import math

from msgspec import Struct
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, AnyCommand, Command, Inspection, NewEdge
from edgelife.messages.record import TICK_S

_AGREE_NS = 10 * SECOND_NS
"""Clocks that differ by less are taken to agree."""
_CATCH_UP = 1.001
"""Outruns the drift between two computers' crystals."""


class MachineClock(Struct, array_like=True):
    label_ns: int = 0
    """The end of the last window or gap."""
    behind_s: float = 0.0
    """Time that has passed, by the count of ticks, and that no window has yet accounted for."""
    skew_ns: int = 0
    """How far the labels are ahead of the clock of the computer that ticks."""
    heard: bool = False
    """Since the last tick."""

    @property
    def is_behind(self) -> bool:
        """The machine is silent, or its windows are arriving late."""
        return self.behind_s > 2 * TICK_S

    @property
    def now_ns(self) -> int:
        """0 until the first window."""
        return self.label_ns + (round(self.behind_s * SECOND_NS) if self.is_behind else 0)

    def tick(self, time_ns: int) -> None:
        if self.heard:
            skew_ns = self.now_ns - time_ns
            self.skew_ns = skew_ns if abs(skew_ns) > _AGREE_NS else 0
        if self.label_ns:
            self.behind_s += TICK_S
        self.heard = False

    def advance(self, end_ns: int) -> None:
        if self.behind_s and end_ns > self.label_ns:
            passed_s = (end_ns - self.label_ns) / SECOND_NS
            self.behind_s = max(0.0, self.behind_s - _CATCH_UP * passed_s)
        self.label_ns, self.heard = max(self.label_ns, end_ns), True

    def is_past(self, time_ns: int) -> bool:
        """Whether a label is so early that its clock must have been set back."""
        return time_ns < self.label_ns - _AGREE_NS

    def set(self, by_ns: int) -> None:
        self.label_ns = max(0, self.label_ns + by_ns)
        self.skew_ns += by_ns

    def resume(self, start_ns: int) -> float:
        """Another daq service goes on from `start_ns`. Returns the most time that has passed.

        Ticks miss the time for which their own computer was off, and labels may be of two clocks,
        so it takes the larger. It is infinite if neither can tell.
        """
        passed_s = max((start_ns - self.label_ns) / SECOND_NS, self.behind_s)
        if self.is_past(start_ns) and not self.is_behind:
            passed_s = math.inf
        self.label_ns, self.behind_s = start_ns, 0.0
        return passed_s

    def time_of(self, command: Command) -> int:
        """When it was sent. Its sender's clock is believed only where the labels bear it out."""
        if not self.label_ns:
            return command.time_ns
        if command.seq or abs(command.time_ns - self.label_ns) <= _AGREE_NS:
            return min(max(command.time_ns, self.label_ns), self.now_ns)
        return self.now_ns

    def placed(self, command: AnyCommand) -> AnyCommand:
        """The command, with any earlier moment that it names put in terms of the labels."""
        if not isinstance(command, NewEdge | Inspection) or command.at_ns is None or command.seq:
            return command
        by_ns = self.now_ns - command.time_ns if command.ago and self.label_ns else self.skew_ns
        if abs(by_ns) <= _AGREE_NS:
            return command
        time_ns, at_ns = max(0, command.time_ns + by_ns), max(0, command.at_ns + by_ns)
        return replace(command, time_ns=time_ns, at_ns=at_ns)
