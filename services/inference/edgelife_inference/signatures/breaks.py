"""Looks for the load of an operation that should be there, and is not."""

import math

import numpy as np
from msgspec import Struct

from edgelife_inference.signatures.operation import Operation
from edgelife_inference.signatures.shortfall import Overlay
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import WholeCut

_BEARING = 0.8
"""A cut that has this share of its usual load at this moment has not lost it."""
_AFTER_SPIKE = 0.3
"""The share of a telling shortfall that is enough once the load has leapt."""
_LIKE, _VERY_LIKE = (0.45, 0.6), (0.21, 0.16)
"""The `unlikeness` within which a cut is taken to have begun as its operation does."""
_FINE_S = 0.1
"""A load that holds each value for longer shows neither a spike nor a moment too little."""
_FEWEST_CUTS, _WELL_KNOWN_CUTS = 3, 10
_SURE = 0.8
_SET_UP_S = 300.0


class Overdue(Struct, array_like=True):
    """A cut has stopped short. Unless the load is back after so long in air, the edge is broken."""

    air_s: float
    spiked: bool
    place: int
    cut: WholeCut


def is_dependable(operation: Operation) -> bool:
    is_steady = operation.length_sd_s < 0.05 + 0.06 * operation.length_s + operation.refresh_s
    least_seen = 0.98 if operation.is_coarse else 0.85
    is_steady &= operation.length_s > 4 * operation.refresh_s  # or it may fall between readings
    return operation.cuts >= _FEWEST_CUTS and operation.seen > least_seen and is_steady


def sure_place(signature: Signature, chances: list[float], cut: WholeCut) -> int | None:
    """The operation that a cut has begun as, unless there is any doubt."""
    place = chances.index(max(chances))
    operation = signature.operations[place]
    if chances[place] < _SURE or not (signature.is_proven and is_dependable(operation)):
        return None
    if (
        operation.distrusted
        or abs(cut.opens - operation.opens) > 0.2
        or not operation.is_measured_like(cut)
    ):
        return None
    # A cut that comes late may be the next one, or after a long stop, another job's.
    lateness = operation.lateness(cut)
    is_late = cut.after_s > operation.after_s + _SET_UP_S if cut.fed else lateness > 1
    return None if is_late or lateness < -1 else place


def has_collapsed(signature: Signature, place: int, cut: WholeCut) -> bool:
    """Whether the cut goes on without its load: under a feed flag, or on a quickening spindle."""
    operation = signature.operations[place]
    profile = operation.profile
    here = profile[min(int(cut.length_s / operation.length_s * len(profile)), len(profile) - 1)]
    if cut.loads[-1] > _BEARING * math.exp(operation.worn) * max(here, 0.3 * operation.level):
        return False
    overlay, telling_s = operation.overlay(cut), operation.telling_shortfall_s
    shortfalls_s = overlay.shortfalls_s()[: len(cut.loads)]
    lacking_s = float(shortfalls_s[-1])
    if lacking_s <= _AFTER_SPIKE * telling_s:
        return False
    spiked = _has_spiked(operation, overlay)
    went_s = cut.step_s * int(np.flatnonzero(np.r_[True, shortfalls_s <= 0])[-1])
    is_telling = spiked or (lacking_s > telling_s and not operation.steps_down_at(went_s))
    return is_telling and (cut.fed or _began_like(signature, place, overlay, spiked))


def stopped_short(signature: Signature, place: int, cut: WholeCut) -> Overdue | None:
    """For a cut found from the load alone, which has just ended."""
    operation = signature.operations[place]
    short_s = operation.length_s - cut.length_s
    if cut.is_section or short_s < -0.1:
        return None
    overlay = operation.overlay(cut)
    spiked = _has_spiked(operation, overlay)
    lacking_s = overlay.shortfalls_s()[len(cut.loads) - 1 :]
    steps = np.flatnonzero(lacking_s > operation.telling_shortfall_s * _AFTER_SPIKE**spiked)
    air_s, is_plainly_short = None, spiked or short_s > 4 * operation.length_sd_s
    is_sure = spiked or not operation.steps_down_at(cut.length_s)
    if is_sure and steps.size and (is_plainly_short or not steps[0]):
        air_s = max(int(steps[0]) * cut.step_s, 0.2) + 1.5 * cut.refresh_s
    elif is_sure and _lacks_its_end(operation, short_s):
        air_s = short_s + 0.2
    elif spiked or short_s > 0.04 + 0.01 * operation.length_s + 2.5 * operation.length_sd_s:
        # Too little to go by, and a pause between cuts is no fault. Together they are one.
        due_s = _next_due_s(signature, place) if operation.refresh_s <= _FINE_S else None
        air_s = due_s and abs(short_s) + 1.2 * due_s
    is_overdue = air_s and _began_like(signature, place, overlay, spiked)
    return Overdue(air_s, spiked, place, cut) if air_s and is_overdue else None


def _lacks_its_end(operation: Operation, short_s: float) -> bool:
    """A light end adds little to the shortfall, but its length is known as well as any."""
    sd_s = max(operation.length_sd_s, 0.008 * operation.length_s, 0.02)
    if operation.cuts < _WELL_KNOWN_CUTS or operation.refresh_s or short_s < 0.04 + 5 * sd_s:
        return False
    steps = max(2, round(short_s / operation.length_s * len(operation.floor)))
    return float(operation.floor[-steps:][:-1].min()) > 1.5 * operation.plain_load


def _has_spiked(operation: Operation, overlay: Overlay) -> bool:
    return operation.refresh_s <= _FINE_S and overlay.has_spiked(0.06 + 2 * operation.length_sd_s)


def _began_like(signature: Signature, place: int, overlay: Overlay, spiked: bool) -> bool:
    """Where no job is named, a part's first cut may be another job's, and must be very like."""
    operation, (level, misfit) = signature.operations[place], overlay.unlikeness(spiked)
    most_level, most_misfit = _LIKE if place or signature.job else _VERY_LIKE
    noise = 0.3 * operation.faintest / max(operation.level, 1e-30) + operation.refresh_s
    return abs(level) <= most_level + noise and misfit <= most_misfit + noise


def due_in_visit_s(signature: Signature, opening: bool, cut_s: float) -> float | None:
    """The time in air by which a cut that is left of the visit must have shown.

    Where a flag marks cuts, none is due."""
    last = signature.following.index(max(signature.following))
    is_sure = signature.is_proven and signature.following[last] > _SURE
    # Like cuts are easily miscounted, so the `cut_s` of the visit must tell the same.
    done = signature.operations[: last + 1]
    first = max((place for place, each in enumerate(done) if each.opens > 0.5), default=0)
    is_sure &= opening or cut_s < 0.2 + 1.05 * sum(each.length_s for each in done[first:])
    is_sure &= opening or not signature.operations[last].distrusted
    is_fed = signature.operations[last].fed
    return _next_due_s(signature, last, opening) if is_sure and not is_fed else None


def _next_due_s(signature: Signature, last: int, opening: bool = False) -> float | None:
    """The time in air by which a later cut of this visit must have shown; None if none must.

    With `opening`, the visit is the one that follows operation `last`.
    """
    operations, air_s = signature.operations, 0.0
    for place in range(last + 1, last + 1 + len(operations)):
        operation = operations[place % len(operations)]
        is_first = opening and place == last + 1
        if not is_first and (operation.opens > 0.1 or place >= len(operations) > last + opening):
            return None
        air_s += operation.after_s
        # A control's first reading after a surge may be a light cut's, which then passes for idle.
        is_plain = operation.level > operation.plain_load * (2 if operation.is_coarse else 1)
        if is_dependable(operation) and is_plain:
            return air_s + min(operation.length_s, 0.4)
        air_s += operation.length_s
    return None
