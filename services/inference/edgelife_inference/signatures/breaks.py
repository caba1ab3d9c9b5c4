"""Looks for the load of an operation that should be there, and is not."""

import math

import numpy as np
from msgspec import Struct

from edgelife_inference.signatures.signature import Operation, Signature
from edgelife_inference.signatures.whole_cut import WholeCut

_GONE = 0.35
"""Of the least load that the operation has lately had at that point."""
_FALLEN = 0.6
"""Of the share of that load which the cut had until a moment ago."""
_MOST_STOCK = 1.3
"""A cut that has been heavier than this, over its operation, is taken to have been this heavy."""
_SIDES = np.array([[-1.0], [0.0], [1.0]])
_GONE_FOR_S = 0.25
_SOLID = 0.3
"""Of an operation's highest load. Below that it may be taken for air, as a dip is."""
_SPIKE = 1.5
_LIKE = 0.45
"""The logarithm of the ratio within which a cut is taken to have begun as its operation does."""
_FEWEST_CUTS = 3
_SURE = 0.8
_SET_UP_S = 300.0


class Overdue(Struct, array_like=True):
    """A cut has stopped short. Unless the load is back after so long in air, the edge is broken."""

    air_s: float
    spiked: bool


def is_dependable(operation: Operation) -> bool:
    is_steady = operation.length_sd_s < 0.05 + 0.06 * operation.length_s + operation.refresh_s
    is_steady &= operation.length_s > 2 * operation.refresh_s  # or it may fall between readings
    return operation.cuts >= _FEWEST_CUTS and operation.seen > 0.85 and is_steady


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
    slack_s = 0.2 + 0.1 * operation.after_s + 4 * operation.after_sd_s
    late_s = cut.after_s - operation.after_s
    return place if -slack_s < late_s < (_SET_UP_S if cut.fed else slack_s) else None


def has_collapsed(operation: Operation, cut: WholeCut) -> bool:
    """Whether the cut goes on without its load: under a feed flag, or on a quickening spindle."""
    loads, floor = cut.loads, operation.floor
    step_s, scale = cut.length_s / len(loads), math.exp(operation.worn)
    if float(loads[-3:].min()) > _FALLEN * 1.5 * scale * float(floor.max()):
        return False
    places = (np.arange(len(loads)) + 0.5) * (step_s * len(floor) / operation.length_s)
    steps = np.arange(len(floor)) + 0.5
    # A little to either side as well, since a cut's start is known only so closely.
    sides = _SIDES if len(floor) >= 8 else _SIDES[1:2]
    least = np.interp(places + sides, steps, floor, 0, 0).min(axis=0)
    loaded = np.flatnonzero(least > max(operation.plain_load, 0.1 * float(floor.max())))
    shares = loads[loaded] / (scale * least[loaded])
    whole_s = operation.length_s * (np.count_nonzero(floor > operation.plain_load) / len(floor))
    needed = max(3, round((min(_GONE_FOR_S, 0.6 * whole_s) + 2.5 * cut.refresh_s) / step_s))
    if len(shares) < needed or shares[-1] >= _FALLEN * _MOST_STOCK:
        return False
    # Stock that scatters moves the whole of a cut, so within one a lesser fall is telling.
    before = loaded[: -needed - 2][-20:]
    usual = scale * np.interp(places[before], steps, operation.profile)
    own = min(float(np.median(loads[before] / usual)), _MOST_STOCK) if len(before) >= 4 else 0.0
    # In a light stretch, a slight error in the idle level would look like such a fall.
    own *= least[loaded[-needed:]].min() > _SOLID * floor.max()
    return bool(shares[-needed:].max() < max(_GONE * cut.fed, _FALLEN * own))


def stopped_short(signature: Signature, place: int, cut: WholeCut) -> Overdue | None:
    """For a cut found from the load alone, which has just ended."""
    if cut.is_section:
        return None
    operation = signature.operations[place]
    profile, floor = operation.profile, operation.floor
    step_s, scale = operation.length_s / len(profile), math.exp(operation.worn)
    done = min(max(1, round(cut.length_s / step_s)), len(profile))
    spiked = float(cut.loads[-8:].max()) > _SPIKE * scale * float(profile.max()) + cut.faintest
    calm = cut.loads[:-6] if spiked else cut.loads
    if len(calm) > 8:
        usual = scale * float(profile[: max(1, done * len(calm) // len(cut.loads))].mean())
        if abs(math.log((float(calm.mean()) + cut.faintest) / (usual + cut.faintest))) > _LIKE:
            return None
    elif float(cut.loads.max()) < max(2 * cut.faintest, 0.5 * scale * float(profile[:done].mean())):
        return None
    short_s = operation.length_s - cut.length_s
    if short_s > operation.slack_s + cut.refresh_s:
        solid = floor[done:] > max(operation.plain_load, _SOLID * float(profile.max()))
        needed = max(1, round(min(0.2, short_s / 2) / step_s))
        if (places := np.flatnonzero(solid)).size >= needed:
            return Overdue((int(places[needed - 1]) + 1) * step_s + 2.5 * cut.refresh_s, spiked)
    if cut.refresh_s > 0.1:  # neither a spike nor a moment too little can be seen
        return None
    if spiked and short_s > 0.05 + 3 * operation.length_sd_s:
        return Overdue(short_s, spiked)
    # Too little to go by, and a pause between cuts is no fault. Together they are one.
    is_odd = (
        spiked and short_s > 0
    ) or short_s > 0.08 + 0.01 * operation.length_s + 4 * operation.length_sd_s
    due_s = _next_due_s(signature, place) if is_odd else None
    return None if due_s is None else Overdue(max(short_s, 0.0) + 1.2 * due_s, spiked)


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
        if is_dependable(operation) and operation.is_plain:
            return air_s + min(operation.length_s, 0.4)
        air_s += operation.length_s
    return None
