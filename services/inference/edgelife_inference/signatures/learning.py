"""Finds the round that repeats in a run of one tool's cuts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edgelife_inference.signatures.whole_cut import Floats, WholeCut

MOST_CUTS = 400
"""Kept while learning, which bounds a round at a third of this."""
_REPEATS = 3
_FEWEST_UNMARKED = 12
"""With only repeats to go by, a few like passes must not be taken for as many parts."""
_PATIENCE = 200
"""After so many cuts, the pauses between them are no longer expected to show the parts."""
_LOADING_S = 1.5
_LONG_PAUSE_S = 8.0
_LIKE_LENGTH, _LIKE_LEVEL, _LIKE_PAUSE = 0.15, 0.3, 0.9
_SAME = 0.4
"""In those units. Cuts that differ by less, on average over the rounds, are one operation."""


class Repeat(NamedTuple):
    typical: Sequence[WholeCut]
    """One round."""
    alike: Sequence[WholeCut]
    """The latest rounds, which are like it. The first of all is left out, as it is often odd."""
    earlier: int
    """How many rounds came before those."""

    @property
    def over_typical(self) -> Floats:
        """The logarithms of those rounds' load, levels and ripples over the typical one's."""
        return np.nan_to_num(_mean_logs(self.alike) - _mean_logs(self.typical))


def find_round(cuts: Sequence[WholeCut], marked: bool) -> Repeat | None:
    """The round, once it has been seen three times running.

    If `marked`, the tool changes and finished parts show where rounds may begin, and the last
    cut ends a visit.
    """
    if marked:
        starts = [place for place, cut in enumerate(cuts) if cut.opens]
        groups = [cuts[start:end] for start, end in pairwise([*starts, len(cuts)])]
    else:
        groups = [[cut] for cut in cuts if cut.fed or cut.level > 1.5 * cut.faintest]
    if len(groups) < (_REPEATS if marked else _FEWEST_UNMARKED):
        return None
    heeds_pauses = not marked and len(cuts) < _PATIENCE
    looks = np.array([_look(group, marked) for group in groups])[:, : 3 if heeds_pauses else 2]
    pauses_s = np.array([group[0].after_s for group in groups])
    errors = {
        period: error
        for period in range(1, len(groups) // _REPEATS + 1)
        if (error := _error(looks, period, marked)) is not None
        and not (heeds_pauses and 0 < pauses_s[-period:].max() < _LOADING_S)
    }
    if not errors:
        return None
    period = next(each for each, error in errors.items() if error <= 2 * min(errors.values()) + 0.1)
    period = _shortest(looks, period)
    last = len(groups) - _REPEATS * period
    # A part begins after the longest pause.
    shift = 0 if marked else int(np.median(pauses_s[last:].reshape(-1, period), axis=0).argmax())
    rounds = [
        [cut for group in groups[start : start + period] for cut in group]
        for start in range(last + shift, len(groups) - period + 1, period)
    ]
    first = max(len(groups) - max(_REPEATS * period, 0 if marked else _FEWEST_UNMARKED), period)
    alike = [cut for group in groups[first:] for cut in group]
    return Repeat(sorted(rounds, key=_size)[len(rounds) // 2], alike, first // period)


def _mean_logs(cuts: Sequence[WholeCut]) -> Floats:
    logs = [[np.log(cut.level + cut.faintest + 1e-30), *cut.log_channels()] for cut in cuts]
    means: Floats = np.average(logs, axis=0, weights=[cut.length_s for cut in cuts])
    return means


def _size(cuts: Sequence[WholeCut]) -> tuple[int, float]:
    return len(cuts), sum(cut.length_s for cut in cuts)


def _look(group: Sequence[WholeCut], marked: bool) -> tuple[float, float, float]:
    """A group's length, load and pause, each in units of what like groups may differ by."""
    shown = [cut for cut in group if cut.fed or cut.level > 1.5 * cut.faintest] or group
    length_s = sum(cut.length_s for cut in shown)
    area = sum((cut.level + cut.faintest) * cut.length_s for cut in shown)
    return (
        np.log(length_s + 0.7) / (_LIKE_LENGTH * (2 if marked else 1)),
        np.log(area / length_s + 1e-30) / _LIKE_LEVEL,
        np.log(min(group[0].after_s, _LONG_PAUSE_S) + 0.5) / _LIKE_PAUSE,
    )


def _error(looks: Floats, period: int, marked: bool) -> float | None:
    """How unlike the last groups are to those a period before them; None if any is too unlike."""
    recent = looks[-max(_REPEATS * period, 0 if marked else _FEWEST_UNMARKED) :]
    differences = np.abs(recent[period:] - recent[:-period])
    return float(differences[:, :2].mean()) if differences.max() <= 1 else None


def _shortest(looks: Floats, period: int) -> int:
    """One odd cut, or luck, may make two parts at a time fit better than one."""
    repeats = min(len(looks) // period, 2 * _REPEATS)
    usual = np.median(looks[-repeats * period :].reshape(repeats, period, -1), axis=0)
    shorter = (each for each in range(1, period) if not period % each)
    return next(
        (each for each in shorter if np.abs(usual[each:] - usual[:-each]).max() < _SAME), period
    )
