"""Turns cutting time into parts and clock time, by how the tool has lately been used."""

import math

from msgspec import Struct

from edgelife.messages import Interval

_MEMORY_S = 3600.0
_PART_SMOOTHING = 0.3


class Pace(Struct):
    worked_s: float | None = None
    """The machine's working clock when this tool last cut."""
    recent_cut_s: float = 0.0
    recent_work_s: float = 0.0
    part_cut_s: float | None = None
    """Cutting time in the part under way; None until a part has been seen to begin."""
    per_part_s: float | None = None

    def cut(self, cut_s: float, working_s: float) -> None:
        elapsed_s = cut_s if self.worked_s is None else max(working_s - self.worked_s, cut_s)
        kept = math.exp(-elapsed_s / _MEMORY_S)
        self.recent_cut_s = self.recent_cut_s * kept + cut_s
        self.recent_work_s = self.recent_work_s * kept + min(elapsed_s, _MEMORY_S + cut_s)
        self.worked_s = working_s
        if self.part_cut_s is not None:
            self.part_cut_s += cut_s

    def finish(self, parts: int) -> None:
        if self.part_cut_s:
            latest_s = self.part_cut_s / parts
            usual_s = self.per_part_s or latest_s
            self.per_part_s = usual_s + _PART_SMOOTHING * (latest_s - usual_s)
        self.part_cut_s = 0.0

    def in_parts(self, rul_s: Interval) -> Interval | None:
        return _times(rul_s, 1 / self.per_part_s) if self.per_part_s else None

    def in_clock_time(self, rul_s: Interval) -> Interval | None:
        return _times(rul_s, self.recent_work_s / self.recent_cut_s) if self.recent_cut_s else None


def _times(interval: Interval, factor: float) -> Interval:
    factor = min(factor, 1e9)
    return Interval(interval.likely * factor, interval.low * factor, interval.high * factor)
