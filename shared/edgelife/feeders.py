"""Which daq service speaks for a machine. Only one may, or its cutting would count twice."""

from typing import Literal

from msgspec import Struct, field

from edgelife.messages import SECOND_NS, Record, Start
from edgelife.messages.record import TICK_S
from edgelife.numbering import Seen, series_of
from edgelife.plant import Machine

Standing = Literal["next", "takeover", "repeat", "rival"]
"""Of a source's record. The first two count, and with `takeover` a new series is the current."""

_OVERLAPS = 3
"""Fewer are the last records of a daq that has been replaced, arriving late."""


class Rivalry(Struct, array_like=True):
    """Records are coming in a series that is not the current one."""

    since_ns: int
    """By the rival's own clock."""
    answered: bool = False
    """The current series has gone on since, so there are two daq services and not a new one."""
    answered_lately: bool = False
    overlaps: int = 0
    """Between how many pairs of ticks both were heard."""
    quiet_ticks: int = 0


class Feeders(Struct, array_like=True):
    """Silence is measured in ticks, since the clocks of two computers cannot be compared."""

    seen: Seen = field(default_factory=Seen)
    current: int = 0
    quiet_ticks: int = 0
    rivalry: Rivalry | None = None

    def judge(self, record: Record, machine: Machine) -> Standing:
        is_first = not self.seen.highest
        if not self.seen.is_new(record.seq):
            return "repeat"
        series = series_of(record.seq)
        if series == self.current:
            self.quiet_ticks = 0
            if rivalry := self.rivalry:
                rivalry.answered = True
                rivalry.answered_lately |= not rivalry.quiet_ticks
            return "next"
        is_heir = isinstance(record, Start) and record.follows == self.current
        if is_first or is_heir or not machine.live or self._has_gone(record, machine):
            self.current, self.quiet_ticks, self.rivalry = series, 0, None
            return "takeover"
        self.rivalry = self.rivalry or Rivalry(record.time_ns)
        self.rivalry.quiet_ticks = 0
        return "rival"

    def tick(self, machine: Machine) -> bool:
        """Whether two daq services are feeding the machine."""
        self.quiet_ticks += 1
        if (rivalry := self.rivalry) is None:
            return False
        rivalry.overlaps += rivalry.answered_lately
        rivalry.answered_lately = False
        rivalry.quiet_ticks += 1
        if rivalry.quiet_ticks * TICK_S > _patience_s(machine):
            self.rivalry = None
            return False
        return rivalry.overlaps >= _OVERLAPS

    def _has_gone(self, rivals: Record, machine: Machine) -> bool:
        """A log that was written while its reader was down has no ticks, only the rival's time."""
        patience_s, rivalry = _patience_s(machine), self.rivalry
        if self.quiet_ticks * TICK_S > patience_s:
            return True
        if rivalry is None or rivalry.answered:
            return False
        return abs(rivals.time_ns - rivalry.since_ns) > patience_s * SECOND_NS


def _patience_s(machine: Machine) -> float:
    """How long a daq that is working may seem silent."""
    return 2 * TICK_S + 2 * max(machine.window_s, machine.hop_s or 0)
