"""Follows the daq service that speaks for a machine, and labels its windows by the wall clock.

Everything within measures by that service's steady clock, so setting the wall clock moves
nothing but the labels.
"""

from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife.feeders import Feeders
from edgelife.messages import (
    Block,
    ClockSet,
    Context,
    Gap,
    Pass,
    Record,
    SecondDaq,
    Start,
    Tick,
    Watermark,
    Window,
    next_seq,
)
from edgelife.numbering import Seen, series_of
from edgelife.plant import Machine
from edgelife_features.intake import Intake
from edgelife_features.machine import MachineState
from edgelife_features.paths import MAX_PATHS, Paths
from edgelife_features.timeline import Timeline


class FeedState(Struct, array_like=True):
    signals: MachineState = field(default_factory=MachineState)
    feeders: Feeders = field(default_factory=Feeders)
    ticks: Seen = field(default_factory=Seen)
    """A restore feeds ticks again, along with the samples that the snapshot left out."""
    wall_ahead_ns: int = 0
    overheard: dict[str, Context] = {}
    """By path, a rival's last word of the control, which will hold if it takes over."""

    @property
    def paths(self) -> list[MachineState]:
        return [self.signals, *self.signals.paths.values()]

    def without_samples(self) -> Self:
        return replace(self, signals=self.signals.without_samples())


class Feed:
    def __init__(self, name: str, machine: Machine, state: FeedState) -> None:
        self._name, self._machine, self.state = name, machine, state
        self._paths = Paths(name, machine, state.signals)

    def take(self, record: Record) -> list[Record]:
        """Raises BadRecordError if the record makes no sense."""
        state, feeders = self.state, self.state.feeders
        if isinstance(record, Tick):
            is_doubled = state.ticks.is_new(record.seq) and feeders.tick(self._machine)
            return [SecondDaq(self._name, 0, record.time_ns)] if is_doubled else []
        current = feeders.current
        if series_of(record.seq) != current:
            standing = feeders.judge(record, self._machine)
            if standing == "rival" and isinstance(record, Context):
                self._overhear(record)
            if standing != "takeover":
                return []
            return self._take_over(record, current) + self._next(record)
        if feeders.seen.has(record.seq):  # it may hold samples that a snapshot left out
            return self._paths.take(record) if isinstance(record, Block) else []
        outputs = self._next(record)
        feeders.judge(record, self._machine)  # only now, so that a bad record leaves no trace
        return outputs

    def _next(self, record: Record) -> list[Record]:
        state = self.state
        if isinstance(record, Start):
            return []
        outputs: list[Record] = []
        if isinstance(record, Watermark) and record.wall_ahead_ns != state.wall_ahead_ns:
            by_ns = record.wall_ahead_ns - state.wall_ahead_ns
            state.wall_ahead_ns = record.wall_ahead_ns
            outputs.append(ClockSet(self._name, self._number(record), record.time_ns, by_ns))
        return self._labelled(outputs + self._paths.take(record))

    def _take_over(self, record: Record, before: int) -> list[Record]:
        """The time between two daq services is no gap here: this state may be days out of date."""
        state = self.state
        kept = {name: self._kept(path) for name, path in state.signals.paths.items()}
        signals = replace(self._kept(state.signals), paths=kept)
        last_seq = max(path.input_seq for path in state.paths)
        flushed = self._labelled(self._paths.take(Watermark(self._name, last_seq + 1, 0, True)))
        state.signals, state.wall_ahead_ns = signals, 0
        self._paths = Paths(self._name, self._machine, signals)
        follows = record.follows if last_seq < 0 and isinstance(record, Start) else before
        overheard, state.overheard = sorted(state.overheard.values(), key=lambda it: it.seq), {}
        for context in overheard:
            if series_of(context.seq) == series_of(record.seq):
                self._paths.take(replace(context, time_ns=record.time_ns))
        return [*flushed, Start(self._name, self._number(record), record.time_ns, follows)]

    def _overhear(self, context: Context) -> None:
        if context.path in self.state.overheard or len(self.state.overheard) < MAX_PATHS:
            self.state.overheard[context.path] = context

    def _kept(self, path: MachineState) -> MachineState:
        """What still holds under another daq service: the tool, and what the sensors are like."""
        intake = Intake(timeline=Timeline(tool=path.intake.timeline.tool))
        return MachineState(intake=intake, learned=path.learned if self._machine.live else None)

    def _number(self, cause: Record) -> int:
        signals = self.state.signals
        signals.output_seq = next_seq(signals.output_seq, cause.seq)
        return signals.output_seq

    def _labelled(self, outputs: list[Record]) -> list[Record]:
        ahead_ns = self.state.wall_ahead_ns
        return [_moved(each, ahead_ns) for each in outputs] if ahead_ns else outputs


def _moved(record: Record, by_ns: int) -> Record:
    if isinstance(record, Window | Pass | Gap):
        record = replace(record, start_ns=max(0, record.start_ns + by_ns))
    return replace(record, time_ns=max(0, record.time_ns + by_ns))
