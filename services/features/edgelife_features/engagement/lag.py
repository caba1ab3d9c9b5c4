"""Undoes a drive's lag, so that the tail which follows a cut is no part of it."""

from math import exp

from msgspec import Struct, field

from edgelife_features.engagement.idle import Idle
from edgelife_features.engagement.slice import Slice
from edgelife_features.engagement.tails import FLUTTER, Tails

_SURPRISE = 6.0
"""Times the noise of a slice in air."""
_DOUBT = 0.2
"""The share by which what is owed may be wrong, either way."""


class DriveLag(Struct, array_like=True):
    tails: Tails = field(default_factory=Tails)
    level: float | None = None
    """Of the slice before, as it was read."""
    step_s: float = 0.0
    """That slice's length. The last before a tool change may be very short."""
    owed: float = 0.0
    """How far the reading has yet to move."""
    heed: float = 0.0
    """The weight of the latest step in that."""

    def undo(self, now: Slice, idle: Idle, is_wave: bool) -> None:
        """Moves the slice as far toward what a prompt drive would show as is certain.

        Any further might show a level that the load never had. A wave's level is its spread.
        """
        level, before = now.spread if is_wave else now.mean, self.level
        step_before_s, self.level, self.step_s = self.step_s, level, now.step_s
        if before is None:
            return
        step, faintest = level - before, idle.faintest_spread if is_wave else idle.faintest
        tails = self.tails
        if tails.fall or tails.leap or abs(step) > faintest / 2 + FLUTTER * abs(level - idle.mean):
            tails.watch(level, before, faintest, idle, now.step_s)
        if not tails.lag_s:
            self.owed = 0.0
            return
        if is_wave:
            noise = _SURPRISE * idle.spread_noise + FLUTTER * abs(level - idle.spread)
        else:
            noise = _SURPRISE * idle.mean_noise + FLUTTER * abs(level - idle.mean)
        self._owe(step, noise, (step_before_s + now.step_s) / 2)
        now.doubt = 2 * _DOUBT * self.owed
        if is_wave:
            now.spread = abs(level + (1 - _DOUBT) * self.owed)
        else:
            now.mean += (1 - _DOUBT) * self.owed
            if now.spread > idle.spread and (height := level - idle.mean) * self.owed < 0:
                left = max(0.0, 1 + (1 + _DOUBT) * self.owed / height)
                now.spread = idle.spread + left * (now.spread - idle.spread)  # the rest is tail

    def lose_place(self) -> None:
        """The next slice does not follow on from the last."""
        self.level, self.owed = None, 0.0
        self.tails.forget_fall()

    def _owe(self, step: float, noise: float, step_s: float) -> None:
        """Each step tells what is owed, but with its noise multiplied, which would hide faint cuts.

        So a step is heeded only as far as it is a surprise, or closely follows one.
        """
        kept = exp(-step_s / self.tails.lag_s)
        surprise = step - (1 - kept) * self.owed
        self.heed = 1.0 if abs(surprise) >= noise else max(0.7 * self.heed, (surprise / noise) ** 4)
        self.owed = kept * (self.owed + self.heed * surprise / (1 - kept))
