"""Tells a faulty sensor from a sound one, by the window's statistics and the sensor's past."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import Fault
from edgelife_features.compiling import Records, compiled
from edgelife_features.statistics import ENOUGH_SAMPLES, Samples

Codes = NDArray[np.int64]
SOUND, CLIPPED, MISSING, DEAD, NON_FINITE, ABSURD, _PILED_UP = range(7)
"""A channel's values are usable up to `CLIPPED`."""
FAULTS: dict[int, Fault] = {
    CLIPPED: "clipped",
    MISSING: "missing",
    DEAD: "dead",
    NON_FINITE: "non_finite",
    ABSURD: "absurd",
}

_PAST = np.dtype(
    [
        ("peak", "f8"),
        ("rail", "f8"),  # the magnitude at which it is known to clip
        ("step", "f8"),  # its resolution
        ("lowest_mean", "f8"),
        ("highest_mean", "f8"),
        ("last_mean", "f8"),
        ("last_rms", "f8"),
        ("quietest", "f8"),  # the least standard deviation that it has had while sound
        ("lively", "i8"),  # level windows in which most samples differed from the one before
        ("stepped", "i8"),  # windows in which it moved, but most did not
        ("in_air", "i8"),  # windows
        ("since_surge", "i8"),  # windows
        ("rests", "i8"),  # it is a motor's, and reads zero at a standstill
        ("silent", "i8"),  # it heard nothing of the last steady cut
    ]
)
_BEYOND_ANY_SENSOR = 1e12
_SPIKE = 1000  # times the greatest value before it
_AT_RAIL_SHARE = 0.005
_NEAR_RAIL = 0.9
_LEVELS_BELOW_RAIL = 4
_FAINT = 0.1  # of the least spread that the channel has shown, in air too
_SURGE = 2.5  # times the level of the window before
_WINDOWS_TO_STOP = 4
_HELD = 0.7  # of its samples repeat the one before; noise in the last bit repeats about half


class Health(Struct, array_like=True):
    past: bytearray

    @classmethod
    def unknown(cls, is_motor: NDArray[np.bool_]) -> "Health":
        past = np.zeros(len(is_motor), _PAST)
        past["step"] = past["lowest_mean"] = past["quietest"] = np.inf
        past["highest_mean"], past["rests"] = -np.inf, is_motor
        past["since_surge"] = _WINDOWS_TO_STOP
        return cls(bytearray(past))

    def screen(
        self,
        summaries: Records,
        ranges: NDArray[np.float64],
        may_rest: bool,
        samples_of: Callable[[int], Samples],
    ) -> Codes:
        """The faults that show in any window. With `may_rest`, a flat line is not one."""
        past = np.frombuffer(self.past, _PAST)
        codes, piled_up = _screen(summaries, ranges, past, may_rest)
        if piled_up:
            for slot in np.flatnonzero(codes == _PILED_UP).tolist():
                clips = _piles_up_at_a_rail(samples_of(slot))
                codes[slot] = CLIPPED if clips else SOUND
                past["rail"][slot] = past["peak"][slot] if clips else 0
        return codes

    def listen(
        self,
        summaries: Records,
        codes: Codes,
        is_load: NDArray[np.bool_],
        steady: bool,
        engaged: bool,
    ) -> None:
        """Marks the sensors that do not hear a steady cut.

        In air a sound sensor is as quiet as a dead one, so the last verdict stands there.
        """
        _listen(summaries, codes, np.frombuffer(self.past, _PAST), is_load, steady, engaged)


def _piles_up_at_a_rail(samples: Samples) -> bool:
    """A sound signal has fewer samples at its peak than at the few levels next to it."""
    levels, counts = np.unique(np.abs(samples), return_counts=True)
    if len(levels) <= 2 * _LEVELS_BELOW_RAIL or levels[-2] < _NEAR_RAIL * levels[-1]:
        return False
    return bool(counts[-1] > 1.5 * counts[-1 - _LEVELS_BELOW_RAIL : -1].sum())


@compiled
def _screen(
    summaries: Records, ranges: NDArray[np.float64], pasts: Records, may_rest: bool
) -> tuple[Codes, bool]:
    codes = np.empty(len(pasts), np.int64)
    for slot in range(len(pasts)):
        now, past = summaries[slot], pasts[slot]
        codes[slot] = _fault(now, past, ranges[slot, 0], ranges[slot, 1], may_rest)
        if codes[slot] <= CLIPPED or codes[slot] == _PILED_UP:
            _remember(now, past)
    return codes, (codes == _PILED_UP).any()


@compiled
def _remember(now: Any, past: Any) -> None:
    surges = now.peak > _SURGE * past.last_rms + 5 * past.quietest
    past.since_surge = 0 if surges else past.since_surge + 1
    # Even a signal with no noise changes at every sample while it sweeps to another level.
    is_level = abs(now.mean - past.last_mean) <= now.std or past.highest_mean == -np.inf
    past.last_rms = np.hypot(now.mean, now.std)
    past.peak, past.step = max(past.peak, now.peak), min(past.step, now.step)
    past.last_mean = now.mean
    past.lowest_mean = min(past.lowest_mean, now.mean)
    past.highest_mean = max(past.highest_mean, now.mean)
    past.lively += now.repeats < _HELD and is_level
    past.stepped += now.repeats >= _HELD and now.high > now.low
    past.rests |= _is_at_rest(now, past)


@compiled
def _is_at_rest(now: Any, past: Any) -> bool:
    """A motor comes to rest by braking, whereas a failed sensor drops to zero from where it was."""
    is_zero = now.peak <= 4 * past.step if past.step < np.inf else now.peak == 0
    may_rest = past.rests or past.since_surge < _WINDOWS_TO_STOP or not past.lively
    return bool(is_zero and may_rest)


@compiled
def _fault(now: Any, past: Any, lowest: float, highest: float, may_rest: bool) -> int:
    """Without a declared range, `lowest` and `highest` are NaN, and compare as false."""
    span = highest - lowest
    if now.count == 0:
        return MISSING
    if not np.isfinite(now.mean):
        return NON_FINITE
    is_lone_spike = now.kurtosis > now.count / 4 > 4 and now.peak > _SPIKE * past.peak > 0
    is_out_of_range = now.high > highest + span / 2 or now.low < lowest - span / 2
    if now.peak > _BEYOND_ANY_SENSOR or is_lone_spike or is_out_of_range:
        return ABSURD
    # Zero is where a one-sided signal rests, not where it clips.
    if now.high >= highest - span / 1000 or (lowest != 0 and now.low <= lowest + span / 1000):
        return CLIPPED
    if now.count < ENOUGH_SAMPLES:
        return SOUND
    is_piled_up = now.at_peak >= max(4, _AT_RAIL_SHARE * now.count) and now.peak >= past.peak
    if is_piled_up and now.peak == past.rail > 0:
        return CLIPPED
    if now.high == now.low:
        # A signal climbs to its rail, whereas a failed sensor jumps to where it sticks.
        came_from = past.peak if past.peak < now.peak else abs(past.last_mean)
        if is_piled_up and came_from > _NEAR_RAIL * now.peak and not _is_stepped(past):
            past.rail = now.peak
            return CLIPPED
        is_excused = may_rest or _is_stepped(past) or _is_at_rest(now, past)
        return SOUND if is_excused else DEAD
    return _PILED_UP if is_piled_up else SOUND


@compiled
def _is_stepped(past: Any) -> bool:
    """A control's values come in steps, and may stand still. A measured signal never does."""
    is_counted = 1 <= past.step < np.inf and past.step % 1 == 0 and past.peak % 1 == 0
    return bool(is_counted or past.lively < 2 or past.stepped > 1 + past.lively / 50)


@compiled
def _listen(
    summaries: Records,
    codes: Codes,
    pasts: Records,
    is_load: NDArray[np.bool_],
    steady: bool,
    engaged: bool,
) -> None:
    for slot in range(len(pasts)):
        now, past = summaries[slot], pasts[slot]
        if codes[slot] != SOUND or now.count < ENOUGH_SAMPLES:
            continue
        moved = past.highest_mean - past.lowest_mean
        is_last_bit_noise = now.std < 1.5 * past.step and moved < 8 * past.step
        is_faint = now.std < _FAINT * past.quietest and past.in_air >= 2
        if steady:
            is_excused = _is_stepped(past) or _is_at_rest(now, past)
            is_faint = is_faint and not is_load[slot]  # a broken edge looks the same
            past.silent = (is_last_bit_noise or is_faint) and not is_excused
        if past.silent:
            codes[slot] = DEAD
        else:
            past.quietest, past.in_air = min(past.quietest, now.std), past.in_air + (not engaged)
