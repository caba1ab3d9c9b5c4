"""Feeds one channel's slices to the phase that it is in."""

from collections.abc import Sequence
from math import inf, isfinite, nan
from typing import Self

from msgspec import Struct

from edgelife_features.engagement.contact import Contact
from edgelife_features.engagement.idle import Idle
from edgelife_features.engagement.phases import Air, Cutting, Dip, Ledge, Phase, Rise
from edgelife_features.engagement.slice import Slice
from edgelife_features.engagement.surges import Hump
from edgelife_features.engagement.track import Track
from edgelife_features.slices import FEEDING, NOT_FEEDING

_PROMPT_AFTER_S, _PROMPT_FOR_S = 0.5, 600.0
"""A channel that holds its values has slices in which it is flat, even as the load changes."""


class Follower(Struct, array_like=True):
    track: Track
    phase: Phase | None = None
    """None until the first slice."""
    starts_in_cut: bool = False
    engaged_s: float = 0.0
    """Roughly how long it has been above idle, in all."""
    reading: float | None = None
    """The value that the channel holds, if it does."""
    reading_s: float = 0.0
    varied_s: float = 0.0
    """For how long every slice has varied within itself."""
    prompt_s: float = 0.0
    """For how much longer a value that stands still shows a steady load, and not a slow channel."""

    @classmethod
    def unknown(cls, is_force: bool, is_motor: bool) -> Self:
        return cls(Track(Idle(is_force), is_motor))

    @property
    def is_above_idle(self) -> bool:
        if isinstance(phase := self.phase, Ledge):
            return phase.total > 0.8 * len(phase.held)
        return isinstance(phase, Rise | Cutting | Dip)

    @property
    def held_loads(self) -> list[float]:
        """Of the slices that are undecided. What may be a surge has none."""
        held = self.phase.held if self.phase else []
        return [0.0] * len(held) if isinstance(self.phase, Rise) else [each.load for each in held]

    def follow(
        self, moments: Sequence[Sequence[float]], control: Sequence[Sequence[int]], step_s: float
    ) -> None:
        """Each slice has a mean and a spread, NaN if faulty, and the control's word."""
        track, idle, lag = self.track, self.track.idle, self.track.lag
        idle.is_motor = track.is_motor
        for (mean, spread), (gate, speed_rpm, _, _) in zip(moments, control, strict=True):
            if not isfinite(mean + spread):
                self._lose_slice()
                continue
            now = Slice(mean, spread, step_s, gate, speed_rpm)
            if not spread or self.varied_s <= _PROMPT_AFTER_S:
                self._time_readings(now)
            is_wave = idle.is_wave and idle.is_motor and spread > 2 * abs(mean)
            if is_wave:  # a slice holds no whole number of cycles, so its mean only beats
                now.mean, now.spread = 0.0, now.size
            if not (idle.refresh_s and idle.is_slow):
                lag.undo(now, idle, is_wave)
            self._read(self.phase or self._begin(now), now)
        if not isinstance(self.phase, Air | None):
            self.engaged_s += step_s * len(moments)

    def conclude(self) -> None:
        """The tool is about to be changed, or the signal ends, so no hindsight will come."""
        if isinstance(self.phase, Rise):
            self._read(self.phase.conclude(self.track), None)
        if isinstance(self.phase, Dip):
            self.phase = self.phase.conclude(self.track)

    def keep(self, count: int) -> None:
        """Leaves on its track only what it has decided of the last `count` slices."""
        track = self.track
        spare = len(track.shares) - max(0, count - (len(self.phase.held) if self.phase else 0))
        if spare < 0:  # it was not being followed
            track.loads[:0] = track.shares[:0] = [0.0] * -spare
        else:
            del track.loads[:spare], track.shares[:spare]

    def interrupt(self) -> None:
        """The tool has changed, or samples are lost. Slices that are held are forgotten."""
        track, phase = self.track, self.phase
        track.since_cue_s = 0.0
        if isinstance(phase, Ledge) and len(phase.held) > 5:
            self.phase = phase.become_idle(track, len(phase.held))
        elif isinstance(phase, Rise | Cutting | Dip) and (track.start_peak or track.resting):
            # What is left of a load is the spindle's, on a machine where that shows.
            self.phase, track.since_cue_s = Rise(Hump(is_certain=True, is_cued=True)), inf
        else:
            if isinstance(phase, Dip) and phase.flat and track.may_be_idle(phase.flat):
                track.settle_at(phase.flat)
            self._start_over()
        track.loads, track.shares = [], []

    def _read(self, phase: Phase, now: Slice | None) -> None:
        """This slice, and then any that are to be read again."""
        track = self.track
        unread, idle = track.unread, track.idle
        while now or unread:
            each, now = now or unread.pop(), None
            if each.doubt and not isinstance(phase, Rise):  # a surge may end on any level
                idle.close_in(each)
            idle.measure(each)
            phase = phase.read(each, track)
        self.phase = phase
        if track.lag.tails.fall_s and not isinstance(phase, Rise):
            track.lag.tails.confirm_fall()

    def _begin(self, first: Slice) -> Phase:
        """With nothing to go by, the first level is air, unless it is known to be a cut."""
        idle = self.track.idle
        if first.gate == FEEDING or (self.starts_in_cut and first.gate < NOT_FEEDING):
            self.starts_in_cut = True
            idle.assume_zero(first)
            idle.measure(first)
            return Cutting(Contact(first.speed_rpm, first.rise, first))
        idle.is_whole_numbers = not first.spread and first.mean % 1 == 0 != first.mean
        idle.move_to(first)
        return Air()

    def _start_over(self) -> None:
        self.phase = Air() if self.track.idle.held_s else None

    def _lose_slice(self) -> None:
        track = self.track
        track.add_air(self.phase.held if self.phase else [])
        track.lag.lose_place()
        track.loads.append(nan)
        track.shares.append(0.0)
        self._start_over()

    def _time_readings(self, now: Slice) -> None:
        idle = self.track.idle
        if now.spread:
            self.reading, self.varied_s = None, self.varied_s + now.step_s
            if self.varied_s > _PROMPT_AFTER_S:
                idle.refresh_s, idle.is_whole_numbers, self.prompt_s = 0.0, False, _PROMPT_FOR_S
            return
        self.varied_s = 0.0
        if self.prompt_s > 0:
            self.prompt_s -= now.step_s
        elif now.mean != self.reading:
            if self.reading is not None:
                idle.take_reading(now.mean, self.reading, self.reading_s)
                self.track.is_motor |= idle.is_whole_numbers and not idle.is_force  # a load meter
            self.reading, self.reading_s = now.mean, 0.0
        self.reading_s += now.step_s
