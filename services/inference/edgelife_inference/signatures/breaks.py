"""Looks for the load of an operation that should be there, and is not."""

import math

import numpy as np
from msgspec import Struct

from edgelife_inference.signatures.signature import Operation, Signature
from edgelife_inference.signatures.whole_cut import WholeCut

_GONE = 0.35
"""Of the least load that the operation has lately had at that point."""
_GONE_FOR_S = 0.3
_SOLID = 0.3
"""Of an operation's highest load. Below that it may be taken for air, as a dip is."""
_SPIKE = 1.5
_LIKE = 0.45
"""The logarithm of the ratio within which a cut is taken to have begun as its operation does."""
_FEWEST_CUTS = 3
_SURE = 0.8
_LOADING_S, _SET_UP_S = 3.0, 300.0


class Overdue(Struct, array_like=True):
    """A cut has stopped short. Unless the load is back after so long in air, the edge is broken."""

    air_s: float
    spiked: bool


def is_dependable(operation: Operation) -> bool:
    return operation.cuts >= _FEWEST_CUTS and operation.seen > 0.85


def sure_place(signature: Signature, chances: list[float], cut: WholeCut) -> int | None:
    """The operation that a cut has begun as, unless there is any doubt."""
    place = chances.index(max(chances))
    operation = signature.operations[place]
    if chances[place] < _SURE or not (signature.is_proven and is_dependable(operation)):
        return None
    # A cut that comes late may be the next one, or after a long stop, another job's. Only the
    # wait for a part to be loaded is free to vary.
    slack_s = 0.2 + 0.1 * operation.after_s + 4 * operation.after_sd_s
    late_s = cut.after_s - operation.after_s
    is_loading = cut.fed or (not place and operation.after_s > _LOADING_S)
    return place if -slack_s < late_s < (_SET_UP_S if is_loading else slack_s) else None


def feeds_unloaded(operation: Operation, cut: WholeCut) -> bool:
    """Whether the end of a flagged cut, as far as it has come, lacks its load."""
    loads, floor = cut.loads, operation.floor
    step_s = cut.length_s / len(loads)
    places = (np.arange(len(loads)) + 0.5) * (step_s * len(floor) / operation.length_s)
    least = np.interp(places, np.arange(len(floor)) + 0.5, floor, left=0, right=0)
    loaded = least > max(operation.plain_load, 0.1 * float(floor.max()))
    present = np.flatnonzero(loaded & ~(loads < _GONE * math.exp(operation.worn) * least))
    gone_s = step_s * int(loaded[present[-1] + 1 if present.size else 0 :].sum())
    whole_s = operation.length_s * float((floor > operation.plain_load).mean())
    return gone_s >= max(0.14, min(_GONE_FOR_S, 0.6 * whole_s))


def stopped_short(signature: Signature, place: int, cut: WholeCut) -> Overdue | None:
    """For a cut found from the load alone, which has just ended."""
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
    elif float(cut.loads.max()) < max(2 * cut.faintest, 0.4 * scale * float(profile[:done].min())):
        return None
    short_s = operation.length_s - cut.length_s
    if short_s > operation.slack_s:
        solid = floor[done:] > max(operation.plain_load, _SOLID * float(profile.max()))
        needed = max(1, round(min(0.2, short_s / 2) / step_s))
        if (places := np.flatnonzero(solid)).size >= needed:
            return Overdue((int(places[needed - 1]) + 1) * step_s, spiked)
    if spiked and short_s > 0.05 + 3 * operation.length_sd_s:
        return Overdue(short_s, spiked)
    # Too little to go by, and a pause between cuts is no fault. Together they are one.
    is_odd = spiked or short_s > 0.08 + 0.01 * operation.length_s + 4 * operation.length_sd_s
    due_s = _next_due_s(signature, place) if is_odd else None
    return None if due_s is None else Overdue(max(short_s, 0.0) + 1.2 * due_s, spiked)


def due_in_visit_s(signature: Signature, opening: bool) -> float | None:
    """The time in air by which a cut that is left of the visit must have shown.

    Where a flag marks cuts, none is due."""
    last = signature.following.index(max(signature.following))
    is_sure = signature.is_proven and signature.following[last] > _SURE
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
