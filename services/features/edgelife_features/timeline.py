"""What the control says, applied in time order as the windows reach it."""

from bisect import insort
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from edgelife.errors import BadRecordError
from edgelife.messages import SECOND_NS, Context, NewEdge
from edgelife_features.statistics import Samples

SNAP_NS = 1000
"""Times this close together are one moment, rounded differently."""

Gate = Literal["open", "feeding", "not_feeding", "stopped"]
"""Open means that the control leaves it to the signals to say whether the edge cuts."""

_MAX_SWITCHES_HZ = 200


class ToolSwitch(Struct, array_like=True, tag="ToolSwitch"):
    time_ns: int
    tool: str


class FeedSwitch(Struct, array_like=True, tag="FeedSwitch"):
    time_ns: int
    feeding: bool


Mark = Context | NewEdge | ToolSwitch | FeedSwitch


class Tally(NamedTuple):
    """How long the gate was in each of the two states in which an edge can age."""

    open_s: float
    feeding_s: float
    states: list[tuple[int, Gate, Context]]
    """Each state that it was in, from which time, and what else the control said then."""


class Timeline(Struct, array_like=True):
    pending: list[Mark] = []
    said: Context = Context("", 0, 0)
    tool: str = ""
    """A number that goes blank has not changed."""
    feed_channel: bool | None = None
    gate: Gate = "open"
    gate_since_ns: int = 0

    def add(self, mark: Mark) -> None:
        insort(self.pending, mark, key=attrgetter("time_ns"))

    def is_due(self, now_ns: int) -> bool:
        return bool(self.pending) and self.pending[0].time_ns <= now_ns + SNAP_NS

    def next_break(self, end_ns: int) -> int:
        """When the edge in use next changes, or `end_ns` if it does not before then."""
        for mark in self.pending:
            if mark.time_ns >= end_ns - SNAP_NS:
                break
            if self.breaks(mark):
                return mark.time_ns
        return end_ns

    def breaks(self, mark: Mark) -> bool:
        if isinstance(mark, Context | ToolSwitch):
            return bool(mark.tool) and mark.tool != self.tool
        return isinstance(mark, NewEdge)

    def tally(self, now_ns: int, end_ns: int) -> Tally:
        """Moves on to `end_ns`, before which there must be no break."""
        spent_ns = {"open": 0, "feeding": 0, "not_feeding": 0, "stopped": 0}
        states = [(now_ns, self.gate, self.said)]
        while self.pending and self.pending[0].time_ns < end_ns - SNAP_NS:
            at_ns = max(now_ns, self.pending[0].time_ns)
            spent_ns[self.gate] += at_ns - now_ns
            now_ns = at_ns
            self.apply_next(now_ns)
            states.append((now_ns, self.gate, self.said))
        spent_ns[self.gate] += end_ns - now_ns
        return Tally(spent_ns["open"] / SECOND_NS, spent_ns["feeding"] / SECOND_NS, states)

    def apply_next(self, now_ns: int) -> Mark:
        mark = self.pending.pop(0)
        if isinstance(mark, Context | ToolSwitch):
            self.tool = mark.tool or self.tool
        if isinstance(mark, Context):
            self.said = mark
        elif isinstance(mark, FeedSwitch):
            self.feed_channel = mark.feeding

        feeding = self.said.feeding if self.feed_channel is None else self.feed_channel
        gate: Gate = "open" if feeding is None else "feeding" if feeding else "not_feeding"
        if self.said.running is False:
            gate = "stopped"
        if gate != self.gate:
            self.gate, self.gate_since_ns = gate, now_ns
        return mark

    def gate_throughout(self, start_ns: int) -> Gate | None:
        """None if it has changed since `start_ns`."""
        return self.gate if self.gate_since_ns <= start_ns + SNAP_NS else None


def switches(
    channel: str, role: str, samples: Samples, rate_hz: float, before: float | None
) -> list[tuple[int, float]]:
    """Where a tool or feeding channel takes a new value, and which. NaN changes nothing."""
    known = np.flatnonzero(np.isfinite(samples))
    values = np.rint(samples[known]) if role == "tool" else (samples[known] > 0.5).astype("f4")
    changes = np.flatnonzero(np.diff(values, prepend=np.nan if before is None else before))
    if len(changes) > _MAX_SWITCHES_HZ * (1 + len(samples) / rate_hz):
        raise BadRecordError(f"{channel} changes far too often to have the role {role}")
    return list(zip(known[changes].tolist(), values[changes].tolist(), strict=True))
