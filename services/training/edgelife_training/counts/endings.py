"""Says which edges were used up, among those that came out with no reason given.

A control tells that its counter was reset, and not why. Edges that are changed by a count all last
about equally long. Edges that are changed when they are used up do not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgelife.dataset import Dataset, Life

_ALIKE = 0.02
"""Lives this close to one length, as a share of it, may have been changed by one count."""
_NEARBY = 0.1
_FEWEST_IN_A_BUNCH, _LEAST_SHARE_IN_A_BUNCH = 3, 0.4
_OUTLASTING = 0.1
"""At most this share of the edges is left in well past a count that the shop keeps to."""
_SET_UP = 0.1
"""An edge that comes out within this share of the usual life was only being set up."""


def with_inferred_reasons(dataset: Dataset, count_s: float | None = None) -> Dataset:
    """Makes each `not_given` life `scheduled`, `worn` or `job_change`, by how long it lasted.

    `count_s` is the plant's own count. A life with a wear reading is left to speak for itself.
    """
    alike = defaultdict(list)
    for life in dataset.lives:
        if life.reason == "not_given" and not life.failed and not life.measured.any():
            alike[frozenset(life.context.items())].append(life)
    settled = {old: new for lives in alike.values() for old, new in _settle(lives, count_s)}
    return dataset.with_lives(settled.get(life, life) for life in dataset.lives)


def _settle(lives: Sequence[Life], count_s: float | None) -> Iterator[tuple[Life, Life]]:
    lasted_s = np.array([life.age_s[-1] for life in lives])
    counted = _at_a_count(lasted_s, count_s)
    if all(life.parts for life in lives):
        counted |= _at_a_count(np.array([life.parts for life in lives]), None)
    brief = lasted_s < _SET_UP * np.median(lasted_s)
    for life, by_count, in_set_up in zip(lives, counted, brief, strict=True):
        if by_count or in_set_up:
            yield life, replace(life, reason="scheduled" if by_count else "job_change")
        else:
            yield life, replace(life, reason="worn", failed=True)


def _at_a_count(lengths: NDArray[np.float64], count: float | None) -> NDArray[np.bool_]:
    """Those at the plant's count if most are, or else those in a bunch that few edges outlast."""
    if count and np.mean(at_count := np.abs(lengths / count - 1) <= _NEARBY / 2) > 0.5:
        return at_count
    ordered = np.sort(lengths)

    def within(share: float) -> NDArray[np.intp]:
        above, below = ordered * (1 + share), ordered * (1 - share)
        return np.searchsorted(ordered, above, "right") - np.searchsorted(ordered, below)

    bunched, nearby = within(_ALIKE), within(_NEARBY)
    outlasting = 1 - np.searchsorted(ordered, ordered * (1 + _NEARBY), "right") / len(ordered)
    enough = max(_FEWEST_IN_A_BUNCH, _LEAST_SHARE_IN_A_BUNCH * len(ordered))
    counts = (bunched >= enough) & (2 * bunched > nearby) & (outlasting <= _OUTLASTING)
    if not counts.any():
        return np.zeros(len(lengths), np.bool_)
    return np.asarray(np.abs(lengths / ordered[np.argmax(bunched * counts)] - 1) <= _NEARBY / 2)
