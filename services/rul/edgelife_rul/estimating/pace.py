"""Turns cutting time and parts into clock time, by how the tool has lately been used."""

import math

from msgspec import Struct

_MEMORY_S = 3600.0
_PART_SMOOTHING = 0.3


class Pace(Struct):
    worked_s: float | None = None
    """The machine's working clock when this tool last cut."""
    recent_cut_s: float = 0.0
    recent_work_s: float = 0.0
    finished_s: float | None = None
    """The working clock when it last finished a part."""
    part_work_s: float | None = None
    """How long the machine works for each part that this tool makes."""

    def cut(self, cut_s: float, working_s: float) -> None:
        elapsed_s = cut_s if self.worked_s is None else max(working_s - self.worked_s, cut_s)
        kept = math.exp(-elapsed_s / _MEMORY_S)
        self.recent_cut_s = self.recent_cut_s * kept + cut_s
        self.recent_work_s = self.recent_work_s * kept + min(elapsed_s, _MEMORY_S + cut_s)
        self.worked_s = working_s

    def finish_part(self, working_s: float) -> None:
        if self.finished_s is not None and working_s > self.finished_s:
            latest_s = min(working_s - self.finished_s, _MEMORY_S)
            usual_s = self.part_work_s or latest_s
            self.part_work_s = usual_s + _PART_SMOOTHING * (latest_s - usual_s)
        self.finished_s = working_s

    @property
    def work_per_cut(self) -> float | None:
        """Seconds on the clock for each second of cutting."""
        return self.recent_work_s / self.recent_cut_s if self.recent_cut_s else None
