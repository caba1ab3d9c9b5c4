"""Says what a plateau above idle is, when a cut's load has dropped to one.

It is either a lighter stretch of the cut, or idle, which has moved meanwhile. Where nothing tells
at once, what follows does: a lighter stretch comes back to the old idle, and a surge follows air.
"""

from statistics import linear_regression
from typing import Literal

from edgelife_features.engagement.contact import Contact
from edgelife_features.engagement.slice import Slice, first_down_to
from edgelife_features.engagement.surges import LONGEST_SURGE_S, OTHER_SPEED
from edgelife_features.engagement.track import Track
from edgelife_features.slices import NOT_FEEDING

# Shares of the cut's load.
_TRACE = 0.09
"""No stretch of a cut is as light as this."""
_SLIGHT = 0.25
_FAR = 0.45
"""A fall that ends a cut, while no air has been seen."""
_DEEP = 0.65
_SHALLOW = 0.8

_SILENT = 0.4
"""The most that a spindle at rest shows of its idle level."""
_ALIKE = 0.7
_CLIMB_S = 0.44
"""So much of a climb must be seen."""

Plateau = Literal["cut", "idle", "climbing idle", "idle after a start", "idle after rest"] | None
"""None if it is too early to say."""


def judge_plateau(flat: Slice, contact: Contact, is_late: bool, track: Track) -> Plateau:
    """`is_late` means that there is no more time to wait."""
    idle = track.idle
    of_level, of_highest = (flat.rise / max(each, 0.1) for each in (contact.level, contact.highest))
    may_be_idle = track.may_be_idle(flat) or of_highest < _TRACE
    if not track.start_peak and idle.held_s and track.was_rest(flat):
        has_fallen = of_highest < (_SLIGHT if idle.cut_load else _FAR)
        if has_fallen and contact.length_s < LONGEST_SURGE_S:
            return "idle after a start"
        if has_fallen and track.awaits_start:
            return "idle"
    if _began_at_rest(flat, contact, track):
        return "idle after rest"
    if flat.gate >= NOT_FEEDING:
        return "idle" if may_be_idle or is_late or not track.start_peak else None
    if not idle.held_s:
        return "idle" if of_highest < _FAR else "cut"
    if not may_be_idle or of_level >= _SHALLOW:
        return "cut"
    if not idle.is_force and _has_idle_climbed(flat, contact, of_level):
        return "climbing idle"
    if not is_late:
        return None
    return "idle" if of_level < _SLIGHT else "cut"


def _began_at_rest(flat: Slice, contact: Contact, track: Track) -> bool:
    """A vibration, or a soft start, shows no surge. It shows one level before and after the cut."""
    idle = track.idle
    was_silent = not (idle.is_force or idle.is_steady_current) and idle.size < _SILENT * flat.size
    is_as_before = _ALIKE * contact.shelf < flat.rise < contact.shelf / _ALIKE
    return was_silent and is_as_before and not track.start_peak and flat.rise < _FAR * contact.level


def _has_idle_climbed(flat: Slice, contact: Contact, of_level: float) -> bool:
    """Under constant surface speed, or by a slight change of speed that passed for a cut."""
    after_jolt_s = contact.length_s - contact.jolted_at_s
    is_spiked = after_jolt_s < 0.1
    is_blip = after_jolt_s < 0.35 and of_level < 0.6 * _SLIGHT
    is_faster = flat.speed_rpm > (1 + OTHER_SPEED) * contact.speed_rpm > 0
    if of_level < _TRACE or is_faster or is_blip:
        return True
    # The torque that speeds the spindle up is there from the first, and so shows in no drift.
    has_drifted = contact.drift > (0.3 if of_level < _SLIGHT else 0.7) * flat.rise
    return of_level < _DEEP and (is_spiked or has_drifted)


def idle_climb(dip: list[Slice], contact: Contact, track: Track) -> float:
    """How fast idle climbs, if an edge has broken under constant surface speed; otherwise 0.

    The load has then dropped at once, onto an even slope that began near idle with the cut.
    """
    idle, last = track.idle, dip[-1]
    if idle.is_force or idle.is_slow or contact.has_dipped or len(dip) * last.step_s < _CLIMB_S:
        return 0.0
    start = first_down_to(dip, min([each.rise for each in dip]) + 1)
    rises = [each.rise for each in dip[start:]]
    if start > 3 or not rises[0] < min(_DEEP * contact.level, last.rise - 1):
        return 0.0
    if rises[0] > _FAR * contact.level and len(dip) * last.step_s < 2 * _CLIMB_S:
        return 0.0  # a stepped cut may be on its way up again
    step, foot = linear_regression(range(len(rises)), rises)
    scatter = max([abs(rise - foot - step * at) for at, rise in enumerate(rises)])
    is_even = step * len(rises) > max(2.0, 3.5 * scatter) and track.may_be_idle(last)
    at_entry = foot - step * contact.length_s / last.step_s
    began_near_idle = at_entry < min(_SLIGHT * contact.level, foot / 2 + 1)
    return step * idle.least_rise / last.step_s if is_even and began_near_idle else 0.0
