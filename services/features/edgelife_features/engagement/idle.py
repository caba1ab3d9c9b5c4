"""What a channel reads in air, and how far a slice stands above that."""

from collections.abc import Sequence
from math import hypot, sqrt

from msgspec import Struct

from edgelife_features.engagement.slice import Slice

_SIGMAS = 3.4
_WANDER = 0.06
"""Of a motor's idle level, as it warms up and as the axes move."""
_FAINTEST = 0.02
"""Of the load of recent cuts."""
_WHOLE_NUMBER_STEP = 3.0
"""A control's whole percentage flickers by one either way."""
_LEVEL_MEMORY_S = 1.0
_NOISE_MEMORY_S = 5.0
_PRIOR_S = 1.0
"""What the first guess at the noise is worth."""
_SETTLES_S = 0.4
_SLOW_S = 0.06
_TINY = 1e-30


class Idle(Struct, array_like=True):
    is_force: bool
    """A dynamometer's offset is arbitrary, so no share of it means anything."""
    mean: float = 0.0
    spread: float = 0.0
    held_s: float = 0.0
    """How long this level has been watched; 0 while it is only assumed."""
    mean_noise: float = 0.0
    spread_noise: float = 0.0
    """Like `mean_noise`, the standard deviation from slice to slice."""
    watched_s: float = 0.0
    """How long the noise has been measured."""
    cut_load: float = 0.0
    """Of recent cuts."""
    refresh_s: float = 0.0
    """How long a control or a slow sensor holds each value; 0 for a fast sensor."""
    is_whole_numbers: bool = False
    faintest: float = _TINY
    """The shift of the mean that is a rise of 1."""
    faintest_spread: float = _TINY
    is_motor: bool = False
    is_wave: bool = False
    """It swings about zero, like an alternating current or a vibration: its spread is its level."""

    @property
    def size(self) -> float:
        return hypot(self.mean, self.spread)

    @property
    def variance(self) -> float:
        """Of the samples in air."""
        return self.spread**2 + self.mean_noise**2 + self.spread_noise**2

    @property
    def is_steady_current(self) -> bool:
        """It has a sign, unlike an alternating current or a vibration."""
        return abs(self.mean) > 3 * self.spread

    @property
    def is_alternating(self) -> bool:
        return self.is_wave and self.is_motor

    @property
    def least_rise(self) -> float:
        """The change of level that is a rise of 1."""
        return self.faintest_spread if self.is_wave else self.faintest

    @property
    def is_settled(self) -> bool:
        """A drive's current takes a moment to settle after a change of speed."""
        return self.held_s >= _SETTLES_S

    @property
    def is_slow(self) -> bool:
        return self.refresh_s > _SLOW_S

    def measure(self, now: Slice) -> None:
        """Sets its rise and its load, which is the RMS of what a cut adds.

        A current may have either sign. A level that falls toward zero has a negative rise.
        """
        spread = now.spread
        shift = abs(now.mean - self.mean)
        rise = shift / self.faintest
        is_sinking = False
        if abs(now.mean) < abs(self.mean):
            is_sinking = shift > spread and rise > 1 and not self.is_force
            rise, shift = -rise, shift if spread > 2 * self.spread and not is_sinking else 0.0
        added = spread * spread - self.spread * self.spread
        now.load = sqrt(shift * shift + added) if added > 0 else shift
        swell = (spread - self.spread) / self.faintest_spread
        if swell > 1 and swell > rise and not is_sinking:
            # A level that moves within the slice widens its spread too, and that is no more load.
            rise = (
                min(swell, now.load / self.faintest) if rise > 1 and 4 * shift > spread else swell
            )
        elif -1 < rise < 1 and (swell < -1 or (self.is_wave and self.cut_load)):
            # Once cuts are known to swell a wave, its mean is noise that would always seem a rise.
            rise = swell
        now.rise = rise

    def close_in(self, now: Slice) -> None:
        """Gives a lagging drive's slice the benefit of its doubt, by moving it toward idle."""
        if self.is_alternating and not now.mean:
            now.spread += _toward(self.spread - now.spread, now.doubt)
        else:
            now.mean += _toward(self.mean - now.mean, now.doubt)
        now.doubt = 0.0

    def window_load(self, mean: float, spread: float) -> float:
        """The load of a longer stretch, whose spread also holds the noise between slices."""
        whole = Slice(mean, spread, 0.0, 0, 0)
        Idle(self.is_force, self.mean, sqrt(self.variance)).measure(whole)
        return whole.load

    def move_to(self, level: Slice) -> None:
        """The spindle idles at another level now."""
        if not (self.held_s and self.spread / 3 <= level.spread <= 3 * self.spread):
            # Until it has been measured, the noise is taken to be large.
            self.mean_noise = max(level.spread / 2, self.mean_noise * self.is_slow)
            self.spread_noise, self.watched_s = level.spread / 2, 0.1
        self.mean, self.spread, self.held_s = level.mean, level.spread, 0.1
        if level.mean:
            self.mean += level.doubt / 2
        else:
            self.spread = abs(level.spread + level.doubt / 2)
        self._rescale()

    def trust(self) -> None:
        """The level has held for long enough already."""
        self.held_s = max(self.held_s, _LEVEL_MEMORY_S)

    def learn(self, air: Sequence[Slice], level: Slice, follows: bool) -> None:
        """From slices in air, whose average is `level`."""
        span_s = level.step_s * len(air)
        mean_off = spread_off = 0.0
        for each in air:
            mean_off += abs(each.mean - level.mean)
            spread_off += abs(each.spread - level.spread)
        self.held_s += span_s
        if len(air) > 1:
            self.watched_s += span_s
            weight = span_s / min(self.watched_s + _PRIOR_S, _NOISE_MEMORY_S)
            to_sigma = 1.25 / sqrt(len(air) * (len(air) - 1))  # from the sum of deviations
            self.spread_noise = _drawn(self.spread_noise, spread_off * to_sigma, weight)
            if not self.is_slow:
                self.mean_noise = _drawn(self.mean_noise, mean_off * to_sigma, weight)
        if follows:
            weight = min(1.0, span_s / min(self.held_s, _LEVEL_MEMORY_S + 2 * self.refresh_s))
            self.mean += weight * (level.mean - self.mean)
            self.spread += weight * (level.spread - self.spread)
        self._rescale()

    def take_reading(self, value: float, before: float, held_s: float) -> None:
        """A channel that holds its value has a new one. Its noise shows only in such changes."""
        # A value that is read twice alike looks held for longer, so the shortest holds count most.
        held_s = min(held_s, 2 * self.refresh_s + 0.5)
        weight = 1.0 if not self.refresh_s else 0.3 if held_s < self.refresh_s else 0.02
        self.refresh_s += weight * (held_s - self.refresh_s)
        self.is_whole_numbers = value % 1 == 0 == before % 1
        if self.is_slow and not self.is_whole_numbers:
            # An entry or exit counts for little.
            most = 3 * self.mean_noise or 0.05 * max(abs(value), abs(before))
            change = min(abs(value - before), most)
            self.mean_noise += (0.15 if self.mean_noise else 1.0) * (change - self.mean_noise)
        self._rescale()

    def assume_zero(self, cut: Slice) -> None:
        """No air has been seen yet, so there is only this cut to take a scale from."""
        self.faintest = self.faintest_spread = _FAINTEST * cut.size / 2 or _TINY

    def count_cut(self, load: float) -> None:
        self.cut_load += (0.1 if self.cut_load else 1.0) * (load - self.cut_load)
        self._rescale()

    def _rescale(self) -> None:
        wander = 0.0 if self.is_force else _WANDER * abs(self.mean)
        least = max(_FAINTEST * self.cut_load, _WHOLE_NUMBER_STEP * self.is_whole_numbers, _TINY)
        # One slow reading fills many slices, so it must stand out further.
        noise = _SIGMAS * self.mean_noise * (2 if self.is_slow else 1)
        self.faintest = max(noise, wander, (3 if self.is_force else 0.5) * self.spread, least)
        self.is_wave = not self.is_force and self.spread > 2 * abs(self.mean)
        swell = (1.5 * _WANDER if self.is_alternating else 0.7) * self.spread
        self.faintest_spread = max(1.5 * _SIGMAS * self.spread_noise, swell, wander / 3, least)


def _toward(distance: float, most: float) -> float:
    """As much of the distance as lies between 0 and `most`."""
    return max(0.0, min(distance, most)) if most > 0 else min(0.0, max(distance, most))


def _drawn(noise: float, measured: float, weight: float) -> float:
    """Noise falls faster than it rises, or light cuts that were missed would hide the next."""
    return noise + min(1.0, weight * (3 if measured < noise else 1)) * (measured - noise)
