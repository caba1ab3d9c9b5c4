"""A tool's total cutting time, and what it read at any moment of the last day."""

import struct

import numpy as np
from msgspec import Struct, field

from edgelife.messages import SECOND_NS

REACH_S = 24 * 3600
_MOST_MARKS = 256
_LONGEST_STEP_S = 1e7
"""A clock set from 1970 makes a gap of decades, and no record could hold the reading."""
_MARK = struct.Struct("<dd")


class Odometer(Struct):
    reading_s: float = 0.0
    marks: bytearray = field(default_factory=bytearray)
    """(clock time, reading) pairs, between which the reading rose evenly."""

    @property
    def marked_s(self) -> float:
        """The clock time of the last mark."""
        return float(_MARK.unpack(self.marks[-_MARK.size :])[0]) if self.marks else -np.inf

    def advance(self, end_ns: int, cut_s: float) -> None:
        if not cut_s:
            return
        cut_s = min(cut_s, _LONGEST_STEP_S)
        marked_s = self.marked_s
        end_s = max(end_ns / SECOND_NS, marked_s)
        if end_s - cut_s > marked_s + 1e-3:
            self.marks += _MARK.pack(end_s - cut_s, self.reading_s)
        self.reading_s += cut_s
        self.marks += _MARK.pack(end_s, self.reading_s)
        if len(self.marks) > _MOST_MARKS * _MARK.size:
            self._thin()

    def at(self, time_ns: int) -> float:
        if not self.marks:
            return self.reading_s
        clock_s, readings_s = np.frombuffer(self.marks, "<f8").reshape(-1, 2).T
        return float(np.interp(time_ns / SECOND_NS, clock_s, readings_s))

    def _thin(self) -> None:
        """Drops the marks that matter least: those in mid-cut first, then old, short pauses.

        Long stops, which is when edges get changed, keep their exact readings.
        """
        marks = np.frombuffer(self.marks, "<f8").reshape(-1, 2)
        marks = marks[max(0, int(np.searchsorted(marks[:, 0], marks[-1, 0] - REACH_S)) - 1) :]
        # Only every other mark may go, so that each one's neighbours stay to stand in for it.
        odd = np.arange(1, len(marks) - 1, 2)
        without = np.interp(marks[odd, 0], *np.delete(marks, odd, axis=0).T)
        harm = np.abs(without - marks[odd, 1]) / (marks[-1, 0] - marks[odd, 0] + 60)
        least = odd[np.argsort(harm, kind="stable")[: len(odd) // 2]]
        self.marks = bytearray(np.delete(marks, least, axis=0).tobytes())
