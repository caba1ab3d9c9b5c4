"""The cut under way: how high its load is, and how that has moved."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import Self

from msgspec import Struct

from edgelife_features.engagement.slice import Slice
from edgelife_features.engagement.track import Track

_ENTRY_S = 0.4
_FOLLOWS = 0.25
"""The weight of each slice in the level."""
_MOST_MARKS = 12
_SHORTEST_S = 0.2
_LEAP = 2.2


class Contact(Struct, array_like=True):
    """Its levels are rises."""

    speed_rpm: int
    """As it began."""
    level: float
    last: Slice
    highest: float = 0.0
    """Of the level."""
    highest_load: float = 0.0
    length_s: float = 0.0
    has_dipped: bool = False
    """Its load has fallen far and come back, as an interrupted cut's does."""
    jolted_at_s: float = 0.0
    """Its length when it entered, or when the load last spiked."""
    marks: list[float] = []
    """The mean rise over each `mark_s` since the entry. That doubles as they grow many."""
    mark_s: float = 0.2
    unmarked_s: float = 0.0
    unmarked_area: float = 0.0
    shelf: float = 0.0
    """The level that it held until its load first leapt; 0 if it has not."""

    @classmethod
    def begun_by(cls, slices: Sequence[Slice], track: Track) -> Self:
        """The edge enters within the first of at least two slices."""
        entry, inner = slices[:2]
        contact = cls(entry.speed_rpm, inner.rise, entry, length_s=entry.step_s)
        track.entry_idle = track.idle.mean
        track.add_edge(slices[:3])
        contact.extend(slices[1:], track)
        return contact

    @property
    def floor(self) -> float:
        """The rise below which the load has gone."""
        return max(0.35, min(0.07 * self.level, 1.0), 0.04 * self.level)

    @property
    def drift(self) -> float:
        """How far the level has moved evenly, leaving out its steps.

        Under constant surface speed, the spindle's own load climbs like this.
        """
        steps = sorted([after - before for before, after in pairwise(self.marks)])
        if len(steps) < 3 or self.has_dipped:
            return 0.0
        step, quarter = median(steps), len(steps) // 4
        is_even = min(steps[quarter] * step, steps[-1 - quarter] * step) > step**2 / 5
        step = median([0.0, step, sum(steps) / len(steps)])  # noise may zigzag upward on a level
        is_plain = abs(step) * len(steps) > max(1.0, 0.06 * self.level)
        return step / self.mark_s * self.length_s if is_even and is_plain else 0.0

    def add(self, now: Slice, track: Track) -> None:
        track.loads.append(now.load)
        track.shares.append(1.0)
        self.last = now
        self.length_s += now.step_s
        self.level = level = self.level + _FOLLOWS * (now.rise - self.level)
        if level > self.highest:
            self.highest, self.highest_load = level, now.load
        if self.length_s > _ENTRY_S:
            self._mark(now)

    def extend(self, slices: Sequence[Slice], track: Track) -> None:
        for each in slices:
            self.add(each, track)

    def add_spike(self, slices: Sequence[Slice], track: Track) -> None:
        """It is part of the cut, but says nothing of the cut's level."""
        track.loads += [each.load for each in slices]
        track.shares += [1.0] * len(slices)
        self.last = slices[-1]
        self.jolted_at_s = self.length_s = self.length_s + len(slices) * self.last.step_s

    def end(self, exit_: Sequence[Slice], track: Track) -> None:
        """`exit_` holds its last slices, in which the load falls."""
        outward = [self.last, *exit_]
        self.extend(exit_[:-1], track)
        if exit_:
            track.add_edge(outward[:-4:-1])
        if self.length_s > _SHORTEST_S:
            track.idle.count_cut(self.highest_load)

    def _mark(self, now: Slice) -> None:
        self.unmarked_s += now.step_s
        self.unmarked_area += now.rise * now.step_s
        if self.unmarked_s + now.step_s / 2 > self.mark_s:
            marks = self.marks
            marks.append(self.unmarked_area / self.unmarked_s)
            self.unmarked_s = self.unmarked_area = 0.0
            before = marks[-3:][0]  # the mark between may hold the leap
            if not self.shelf and marks[-1] > _LEAP * before:
                self.shelf = before
            if len(marks) == _MOST_MARKS:
                self.marks = [(marks[at] + marks[at + 1]) / 2 for at in range(0, len(marks), 2)]
                self.mark_s *= 2
