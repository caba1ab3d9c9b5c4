"""Says which operation a cut is, from the order and shape of the cuts and the control's word."""

import math
from collections.abc import Sequence
from itertools import compress

from edgelife_inference.signatures.operation import STOP_S, Operation
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import WholeCut

_OUT_OF_ORDER = 0.003
_MOST_SKIPPED = 8
_FITS, _FITS_WELL = 0.007, 0.06
"""A cut may be odd in one way and still be placed. Among strays, it may not."""
_EARLY, _LATE = 0.03, 0.1
"""How well a cut fits that comes too soon after the last, or after a pause."""
_LEVEL_SD = 0.25
_FAR_HEAVIER = 6.0
"""In those: a cut that is so much heavier than an operation is some other one."""


def chances_before(signature: Signature, cut: WholeCut) -> list[float]:
    """For each operation, the chance that `cut` is that one, from what is known as it begins."""
    operations, count = signature.operations, len(signature.operations)
    chances = [_OUT_OF_ORDER / count] * count
    for last, chance in enumerate(signature.following):
        for place in range(last + 1, last + 1 + min(count, _MOST_SKIPPED)):
            if chance < 1e-4:
                break
            shows = min(max(operations[place % count].seen, 0.2), 0.995)
            chances[place % count] += chance * shows
            chance *= 1 - shows
    if not cut.opens and cut.after_s > STOP_S:  # after a stop, the part may be begun anew
        stopped = (cut.after_s > 2 * each.after_s + STOP_S for each in operations)
        chances[0] += sum(compress(chances, stopped))
    for place, operation in enumerate(operations):
        if cut.opens:  # whatever became of the last visit, a new one starts at its beginning
            chances[place] = (chances[place] + 0.05 * operation.opens) * (operation.opens + 0.01)
        else:
            chances[place] *= 1.02 - operation.opens
        if cut.block and operation.block and cut.block != operation.block:
            chances[place] *= 0.05
        off = (cut.after_s - operation.after_s) / (0.2 + 0.3 * operation.after_s)
        chances[place] *= 0.1 + 1 / (1 + off**2)
    total = sum(chances)
    return [chance / total for chance in chances]


def place(
    signature: Signature, cut: WholeCut, before: Sequence[float], strays: int, after_stray: bool
) -> int | None:
    """Moves the signature on by this cut. None if it is no operation's.

    `strays` counts the cuts of this round that were none's, and `after_stray` says that the last
    cut was one.
    """
    level, operations = cut.level, signature.operations
    fits = [_fit(operation, cut, level) for operation in operations]
    chances = [chance * fit for chance, fit in zip(before, fits, strict=True)]
    best = chances.index(max(chances))
    fit = fits[best] * min(1.0, 3 * len(operations) * before[best])
    if operations[best].is_plain and not (cut.opens or cut.is_section or signature.is_coarse):
        lateness = operations[best].lateness(cut)
        fit *= (
            _EARLY if lateness < -1 and not after_stray else _LATE if lateness > 1 and best else 1
        )
    if fit < (_FITS_WELL if strays > 0 and not signature.is_coarse else _FITS):
        if level > 2 * cut.faintest or cut.fed:  # the next one cut short, or a new start
            lose_count(signature, before)
        return None
    total = sum(chances)
    signature.following = [chance / total for chance in chances]
    return best


def lose_count(signature: Signature, before: Sequence[float]) -> None:
    """The last cut may have been the one expected, or none, or the program may be anywhere."""
    anywhere = 1 / len(before)
    signature.following = [
        (old + new + anywhere) / 3 for old, new in zip(signature.following, before, strict=True)
    ]


def recognises(signature: Signature, cuts: Sequence[WholeCut]) -> bool:
    """Whether these cuts, in this order, are a stretch of the signature."""
    operations = signature.operations
    if len(cuts) < min(len(operations) + 1, 6):
        return False
    fits = [[_fit(each, cut, cut.level) > 0.02 for each in operations] for cut in cuts[-12:]]
    return any(
        sum(fit[(start + step) % len(fit)] for step, fit in enumerate(fits)) >= 0.8 * len(fits)
        for start in range(len(operations))
    )


def _fit(operation: Operation, cut: WholeCut, level: float) -> float:
    """From 0 to 1. Length decides, since wear, a chip or a break moves the level."""
    slack_s = operation.slack_s * (1 if operation.is_plain or cut.fed else 3)
    slack_s = min(slack_s, 0.2 + 0.4 * operation.length_s + 2 * operation.refresh_s)
    off = (cut.length_s - operation.length_s) / slack_s
    if abs(off) > 1.5:
        return 0.0
    # Wear may have gone on, or the edge may be a fresh one.
    worn = operation.level * math.exp(operation.worn)
    usual = min(max(level, min(operation.level, worn)), worn) + cut.faintest
    away = math.log((level + cut.faintest) / usual) / _LEVEL_SD if level > 0 < usual else 3.0
    return (away < _FAR_HEAVIER) * math.exp(-(off**2)) / (1 + min(away**2, 9)) ** 2
