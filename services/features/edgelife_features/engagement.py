"""Follows one channel slice by slice, and says in which slices the edge is engaged.

An excursion above idle is a cut, unless it is a surge: the spindle starting, braking or changing
speed. A surge shows itself by how it ends, so an excursion that might be one is held undecided
for a few seconds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgelife_features.compiling import Records, compiled

Floats = NDArray[np.float64]

FOLLOWER = np.dtype(
    [
        # Idle: a slice's mean and standard deviation in air, and how each moves between slices.
        *((name, "f8") for name in ("mean", "spread", "mean_jitter", "spread_jitter")),
        *((name, "f8") for name in ("last_mean", "last_spread", "last_load")),
        # How much of a slice was cut: the excursion's first, its last, and the one after that.
        *(
            (name, "f8")
            for name in ("entry_duty", "exit_duty", "tail_duty", "gone_s", "high_s", "dip_ago_s")
        ),
        ("watched_s", "f8"),  # how long jitter has been measured
        ("idle_s", "f8"),  # how long this idle level has held; 0 while it is only assumed
        # The excursion under way. `level` follows its load, and `highest` is the most of that.
        *((name, "f8") for name in ("out_s", "low_s", "level", "highest", "peak", "lowest")),
        # The latest slices that are all alike.
        *((name, "f8") for name in ("flat_mean", "flat_spread", "flat_s")),
        ("start_peak", "f8"),  # of the spindle's last start from rest
        ("cut_load", "f8"),  # of recent cuts
        ("indexed_s", "f8"),  # since the tool was changed, until the first excursion
        ("speed_rpm", "f8"),  # when the excursion began
        ("faintest", "f8"),  # the least load that shows
        ("refresh_s", "f8"),  # how long a control holds each value; 0 for a sensor
        ("held_s", "f8"),  # how long it has held this one
        ("engaged_s", "f8"),  # in all
        *((name, "i8") for name in ("phase", "undecided", "low_slices")),
        *((name, "?") for name in ("is_motor", "is_force", "resting", "suspect", "confirmed")),
        *((name, "?") for name in ("from_rest", "reversed", "after_index", "leapt", "had_top")),
    ]
)
UNKNOWN, ASSUMED_IN_CUT, AIR, OUT, SETTLING = range(5)
SURGE = -1e-30
"""The load of a slice in a surge. It adds nothing, even under a feed flag, but its sign shows."""

_FEEDING, _NOT_FEEDING, _STOPPED = 1, 2, 3  # as in slices; compiled code cannot import them
_SHORTEST_CUT_S = 0.09
_CONFIRMED_AFTER_S = 0.19
_EXIT_S = 0.14  # a milling cut leaves the work between teeth for less
_LONGEST_DIP_S = 1.0
_PLATEAU_S = 0.24
_LONGEST_SURGE_S = 3.5
_LONGEST_NUDGE_S = 0.7  # a slight change of speed
_LONGEST_SPIKE_S = 0.27  # as an edge breaks
_IDLE_MEMORY_S = 1.0
_FIRST_LOOK_S = 0.8  # until then, only a plain rise is believed
_LEVEL_MEMORY_S = 0.5
_JITTERS = 4.0
_WANDER = 0.06  # of a motor's idle level, as it warms up and as the axes move
_FAINTEST = 0.03  # of the load of recent cuts
_STAYS_IN_CUT = 0.6  # of the rise that it takes to enter
_DIP = 0.28  # of the cut's own load; if it lasts, the cut is over and idle has moved meanwhile
_FALL_TO_AIR = 0.45  # the same, while idle is not known
_AT_REST = 0.1  # of idle
_LIKE_A_START, _LIKE_A_NUDGE = 0.56, 0.2  # of a start's peak
_SOON_AFTER_INDEX_S = 1.6


@compiled
def follow(
    moments: Floats,
    gates: NDArray[np.int64],
    step_s: float,
    speed_rpm: float,
    followers: Records,
    which: int,
    loads: Floats,
    shares: Floats,
) -> None:
    """Fills the end of `loads` and `shares` for these slices, whose `moments` are (mean, spread).

    A share says how much of its slice was cut. NaN is undecided, and a later call fills it in.
    """
    one, first = followers[which], len(shares) - len(gates)
    for index in range(len(gates)):
        mean, spread, now = moments[index, 0], moments[index, 1], first + index
        if not np.isfinite(mean + spread):
            _decide(one, loads, shares, now - 1, False)
            one.phase, loads[now], shares[now] = min(one.phase, AIR), np.nan, 0.0
            continue
        if one.phase < AIR:
            _begin(one, mean, spread, gates[index])
        _track_plateau(one, mean, spread, step_s)
        _track_refresh(one, mean, spread, step_s)
        loads[now], shares[now] = load_above(mean, spread, one.mean, one.spread), 0.0
        one.indexed_s += step_s
        rise = _rise(one, mean, spread, loads[now])
        if one.phase == OUT and one.confirmed and _is_leap(one, mean, spread, loads[now]):
            _decide(one, loads, shares, now - 1, True)
            one.phase, one.leapt = AIR, True
        if one.phase == SETTLING:
            _settle(one, rise, gates[index], step_s, speed_rpm, loads, shares, now)
        if one.phase == AIR:
            _in_air(one, mean, spread, rise, gates[index], step_s, speed_rpm)
        if one.phase == OUT:
            size = np.hypot(mean, spread)
            if speed_rpm > 1.1 * one.speed_rpm > 0 and loads[now] < 0.6 * one.level:
                rise *= size > np.hypot(one.mean, one.spread) * speed_rpm / one.speed_rpm
            _in_excursion(one, mean, spread, rise, step_s, loads, shares, now)
            waited = one.out_s > _LONGEST_SURGE_S or not one.suspect
            if gates[index] >= _NOT_FEEDING and one.flat_s >= _PLATEAU_S and waited:
                _decide(one, loads, shares, now, False)
                _take_plateau(one)
        one.last_mean, one.last_spread = mean, spread


@compiled
def _is_leap(one: Any, mean: float, spread: float, load: float) -> bool:
    """A surge that follows a cut with no air between them."""
    least = max(_LIKE_A_START * one.start_peak, 1.2 * one.peak)
    is_high = one.start_peak > 0 and np.hypot(mean, spread) > least
    return bool(is_high and (load > 1.8 * one.highest or one.dip_ago_s < 0.3))


@compiled
def load_above(mean: float, spread: float, idle_mean: float, idle_spread: float) -> float:
    """The RMS of what the cut adds. A level that falls toward zero adds nothing."""
    added = spread**2 - idle_spread**2
    falls = abs(mean) < abs(idle_mean) and spread < 2 * idle_spread + 1e-30
    return float(np.sqrt((0.0 if falls else (mean - idle_mean) ** 2) + max(added, 0.0)))


@compiled
def _begin(one: Any, mean: float, spread: float, gate: int) -> None:
    """With nothing to go by, the first level is air, unless it is known to be a cut."""
    if gate == _FEEDING or (one.phase == ASSUMED_IN_CUT and gate < _NOT_FEEDING):
        one.phase, one.confirmed, one.level = OUT, True, np.hypot(mean, spread)
    else:
        one.flat_mean, one.flat_spread = one.last_mean, one.last_spread = mean, spread
        _take_plateau(one)


@compiled
def _rise(one: Any, mean: float, spread: float, load: float) -> float:
    """1 at the least rise above idle that noise does not explain, and -1 at the least fall."""
    counted = (
        one.last_spread == 0 and one.last_mean % 1 == 0 and one.mean != 0
    )  # a control's whole numbers
    noise = max(_JITTERS * one.mean_jitter, 0.5 * one.spread, 1.5 if counted else 1e-30)
    # A dynamometer's offset is arbitrary, so no share of it is noise.
    noise = max(noise, 2 * one.spread if one.is_force else _WANDER * abs(one.mean))
    by_level = abs(mean - one.mean) / noise
    if abs(mean) < abs(one.mean) + (noise if mean * one.mean < 0 else 0.0):
        by_level = -by_level
    floor = max(0.0 if one.is_force else 0.02 * abs(one.mean), 1.0 if counted else 1e-30)
    by_spread = (spread - one.spread) / max(_JITTERS * one.spread_jitter, 0.7 * one.spread, floor)
    one.faintest = max(noise, _FAINTEST * one.cut_load)
    if max(by_level, by_spread) < 1 and min(by_level, by_spread) < -1:
        return float(min(by_level, by_spread))
    return float(min(max(by_level, by_spread), load / max(_FAINTEST * one.cut_load, 1e-30)))


@compiled
def _track_plateau(one: Any, mean: float, spread: float, step_s: float) -> None:
    size = np.hypot(one.flat_mean, one.flat_spread)
    slack = max(one.flat_spread, 0.0 if one.is_force else 0.04 * size)
    if abs(mean - one.flat_mean) > slack or abs(spread - one.flat_spread) > max(0.7 * slack, 0):
        one.flat_s = 0.0
    one.flat_s += step_s
    weight = min(1.0, step_s / min(one.flat_s, _PLATEAU_S))
    one.flat_mean += weight * (mean - one.flat_mean)
    one.flat_spread += weight * (spread - one.flat_spread)


@compiled
def _track_refresh(one: Any, mean: float, spread: float, step_s: float) -> None:
    """It leans to the shortest holds, since a value that is read twice alike looks held longer."""
    if spread and one.last_spread:
        one.refresh_s *= 0.9
    elif mean != one.last_mean and not one.last_spread:
        held_s, one.held_s = min(one.held_s, 2 * one.refresh_s + 0.5), 0.0
        weight = 1.0 if not one.refresh_s else 0.3 if held_s < one.refresh_s else 0.02
        one.refresh_s += weight * (held_s - one.refresh_s)
        if _is_slow_sensor(one, mean) and held_s < 1.5 * one.refresh_s:
            # Its noise shows only from one sample to the next. An entry or exit counts for little.
            most = 3 * one.mean_jitter or 0.05 * max(abs(mean), abs(one.last_mean))
            change = min(abs(mean - one.last_mean), most)
            one.mean_jitter += (0.15 if one.mean_jitter else 1.0) * (change - one.mean_jitter)
    one.held_s += step_s


@compiled
def _is_slow_sensor(one: Any, mean: float) -> bool:
    """It has less than a sample in each slice, and is no control's whole number."""
    return bool(0.06 < one.refresh_s < 2.5 and mean % 1 != 0)


@compiled
def _in_air(
    one: Any, mean: float, spread: float, rise: float, gate: int, step_s: float, speed_rpm: float
) -> None:
    size, idle_size = np.hypot(mean, spread), np.hypot(one.mean, one.spread)
    is_new = one.watched_s <= _FIRST_LOOK_S or one.idle_s < _PLATEAU_S + 0.15
    if rise > (3 if is_new else 1):
        one.phase, one.confirmed, one.speed_rpm = OUT, False, speed_rpm
        one.out_s = one.low_s = one.gone_s = one.level = one.highest = one.peak = one.last_load = (
            0.0
        )
        one.low_slices, one.from_rest, one.resting, one.had_top = 0, one.resting, False, False
        one.reversed = mean * one.mean < 0 and abs(one.mean) > 3 * one.spread
        one.leapt |= one.start_peak > 0 and one.indexed_s < _CONFIRMED_AFTER_S  # no cut is so soon
        one.after_index, one.indexed_s = one.indexed_s < _SOON_AFTER_INDEX_S, np.inf
        one.suspect = not one.is_force and (one.from_rest or one.reversed or one.leapt)
        one.suspect |= one.is_motor and not one.cut_load and abs(one.mean) <= 2 * one.spread
    elif rise < -1 or size < _AT_REST * idle_size:
        if one.flat_s >= _PLATEAU_S:
            _take_plateau(one)
    elif gate != _STOPPED and (gate != _FEEDING or size < idle_size):  # a light cut may be on
        one.idle_s += step_s
        one.resting = one.resting and one.flat_s < _PLATEAU_S
        weight = min(1.0, step_s / min(one.idle_s, _IDLE_MEMORY_S))
        one.watched_s += step_s
        slowly = min(1.0, step_s / min(one.watched_s, 5 * _IDLE_MEMORY_S))
        if not _is_slow_sensor(one, mean):
            one.mean_jitter += slowly * (abs(mean - one.last_mean) - one.mean_jitter)
        one.spread_jitter += slowly * (abs(spread - one.last_spread) - one.spread_jitter)
        # Idle must not climb along a slow entry, but a dynamometer's offset does drift.
        if rise < 0.6 or is_new or (one.is_force and one.cut_load):
            one.mean += weight * (mean - one.mean)
            one.spread += weight * (spread - one.spread)


@compiled
def _in_excursion(
    one: Any,
    mean: float,
    spread: float,
    rise: float,
    step_s: float,
    loads: Floats,
    shares: Floats,
    now: int,
) -> None:
    size, load, shares[now] = np.hypot(mean, spread), loads[now], np.nan
    duty = min(1.0, ((mean - one.mean) / max(load, 1e-30)) ** 2)  # exact for a square edge
    one.entry_duty = one.entry_duty if one.out_s else duty
    one.undecided += 1
    one.out_s += step_s
    one.peak = max(one.peak, size if not one.confirmed or load < 1.1 * one.level else 0.0)
    one.engaged_s += step_s
    one.dip_ago_s = 0.0 if load < 0.5 * one.level else one.dip_ago_s + step_s
    one.suspect |= not one.confirmed and 0 < _LIKE_A_NUDGE * one.start_peak < size
    blind = not one.idle_s or (one.suspect and one.from_rest)
    exit_load = max((_FALL_TO_AIR if blind else _DIP) * one.level, 0.1 * one.highest)
    if load < exit_load or rise < _STAYS_IN_CUT:
        if not one.low_slices:
            is_tail = rise > 1 and load > _FAINTEST * one.level and one.exit_duty > 0.8
            one.tail_duty = duty if is_tail else 0.0
        one.low_s += step_s
        one.low_slices += 1
        is_gone = rise < _STAYS_IN_CUT or load < 0.05 * one.level or blind
        is_gone |= one.suspect and _may_be_a_start(one)
        one.gone_s = one.gone_s + step_s if is_gone else 0.0
        if one.gone_s >= _EXIT_S or one.low_s >= _LONGEST_DIP_S:
            one.phase, one.lowest = SETTLING, load
            if not one.suspect:
                _decide(one, loads, shares, now, one.out_s - one.low_s >= _SHORTEST_CUT_S)
        return
    one.low_s, one.gone_s, one.low_slices, one.exit_duty = 0.0, 0.0, 0, duty
    one.high_s, one.had_top = one.out_s, one.had_top or one.flat_s >= 0.19
    falling, one.last_load = (
        load < 0.8 * one.last_load,
        load,
    )  # the cut may be ending within this slice
    memory_s = _LEVEL_MEMORY_S if one.out_s > _LEVEL_MEMORY_S else one.out_s / 2
    one.level += min(1.0, step_s / memory_s) * (load - one.level)
    one.highest = max(one.highest, one.level)
    held_s = _LONGEST_SURGE_S if _may_be_a_start(one) else _LONGEST_NUDGE_S
    if not falling and one.out_s >= (held_s if one.suspect else _CONFIRMED_AFTER_S):
        _decide(one, loads, shares, now, True)
        one.confirmed, one.suspect, one.leapt = True, False, False


@compiled
def _may_be_a_start(one: Any) -> bool:
    return bool(
        one.from_rest or one.reversed or one.leapt or one.peak > _LIKE_A_START * one.start_peak
    )


@compiled
def _settle(
    one: Any,
    rise: float,
    gate: int,
    step_s: float,
    speed_rpm: float,
    loads: Floats,
    shares: Floats,
    now: int,
) -> None:
    """The load has dropped. It comes back to idle, finds a new idle, or rises again."""
    load = loads[now]
    one.low_s += step_s
    one.lowest = min(one.lowest, load)
    rises_again = rise > 1 and load > min(2 * one.lowest + 0.1 * one.level, 0.5 * one.level)
    is_flat = min(one.flat_s, one.low_s) >= _PLATEAU_S and not rises_again
    if not (is_flat or rises_again or one.low_s > _LONGEST_SURGE_S):
        if one.suspect:
            one.undecided += 1
            one.low_slices += 1
            shares[now] = np.nan
        elif abs(rise) < 1:
            _count_cut(one)
            one.phase = AIR
        return
    was_off = not one.is_force and np.hypot(one.mean, one.spread) < 0.1 * abs(one.flat_mean)
    is_brief = one.out_s <= _LONGEST_SURGE_S
    was_surge = True
    if is_brief and is_flat and (one.from_rest or (was_off and rise > 1)):
        one.start_peak = max(one.peak, 0.98 * one.start_peak)
        one.cut_load *= not was_off
        _decide(one, loads, shares, now - 1, False)
    elif one.suspect and _is_surge(one, is_flat, speed_rpm):
        _decide(one, loads, shares, now - 1, False)
    else:
        _decide(one, loads, shares, now - 1, one.out_s >= _SHORTEST_CUT_S + _EXIT_S)
        _count_cut(one)
        was_surge = False
    one.phase, one.suspect, one.leapt = AIR, False, False
    is_dip = gate == _FEEDING and rise > 0 and not was_surge
    if is_flat and (abs(rise) > 0.5 or not one.idle_s) and not is_dip:
        _take_plateau(one)


@compiled
def _is_surge(one: Any, is_flat: bool, speed_rpm: float) -> bool:
    """A cut gives back the idle level that it left, and a change of speed does not."""
    is_step = one.had_top and one.high_s > _LONGEST_NUDGE_S  # up to a heavier stretch of the cut
    if one.reversed or one.from_rest or (one.leapt and (one.after_index or not is_step)):
        return True
    if abs(speed_rpm - one.speed_rpm) > 0.1 * one.speed_rpm and not one.had_top:
        return True
    before, after = np.hypot(one.mean, one.spread), np.hypot(one.flat_mean, one.flat_spread)
    is_nudge = one.high_s <= _LONGEST_NUDGE_S and not one.had_top
    is_high = _may_be_a_start(one)
    moved = (abs(after - before) - 0.5 * one.faintest) / max(before, after, 1e-30)
    return bool(
        is_flat
        and moved > (0.04 if is_nudge or (one.after_index and is_high) else 0.3)
        and (is_high or is_nudge)
    )


@compiled
def _count_cut(one: Any) -> None:
    if one.out_s >= _SHORTEST_CUT_S + _EXIT_S:
        one.cut_load += (0.1 if one.cut_load else 1.0) * (one.level - one.cut_load)


@compiled
def _take_plateau(one: Any) -> None:
    """The level now held is idle, unless it is a motor's at rest."""
    one.phase, one.suspect, one.leapt = AIR, False, False
    size, idle_size = np.hypot(one.flat_mean, one.flat_spread), np.hypot(one.mean, one.spread)
    experienced = one.cut_load or one.start_peak
    one.resting = bool(experienced and not one.is_force and size < _AT_REST * idle_size)
    if one.resting:
        return
    if not (one.idle_s and 0.3 * one.spread <= one.flat_spread <= 3 * one.spread):
        # Until it has been measured, the noise is taken to be large.
        one.mean_jitter = one.spread_jitter = 0.5 * one.flat_spread
        one.watched_s = 0.1
    one.idle_s = 0.1
    one.mean, one.spread = one.flat_mean, one.flat_spread


@compiled
def _decide(one: Any, loads: Floats, shares: Floats, last: int, is_cut: bool) -> None:
    """Settles the undecided slices, which end at `last`. Those that are low at the end are air."""
    first, end = last + 1 - one.undecided, last + 1 - one.low_slices
    for place in range(max(first, 0), last + 1):
        shares[place] = 1.0 if (is_cut or one.confirmed) and place < end else 0.0
        if one.suspect and one.high_s > _LONGEST_SPIKE_S and not (is_cut or one.confirmed):
            loads[place] = SURGE
    # A cut enters and leaves within a slice, whose load says how much of it was cut.
    if is_cut and not one.confirmed and 0 <= first < end - 1:
        shares[first] = _share(one.entry_duty, loads[first], loads[first + 1])
    if one.low_slices and end > max(first, 0) and shares[end - 1] == 1:
        shares[end - 1] = _share(one.exit_duty, loads[end - 1], one.level)
    if one.low_slices and end >= 0 and (is_cut or one.confirmed):
        shares[end] = one.tail_duty
    one.undecided = one.low_slices = 0


@compiled
def _share(duty: float, load: float, full_load: float) -> float:
    """A level that has shifted shows its duty. A vibration shows only its share of the power."""
    return min(1.0, max(duty, (load / max(full_load, 1e-30)) ** 2))
