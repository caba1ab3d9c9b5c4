"""An edge's first steady windows, whose mean is the `baseline` input of a model's graph."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edgelife.columns import column_names
from edgelife.inputs import BASELINE_ROWS, Floats, first_cuts_mean
from edgelife.messages import Window
from edgelife_inference.models.rows import pick


class FirstCuts(Struct):
    """All features are kept, so that a model which arrives in mid-life has its baseline too."""

    steady_rows: int = 0
    windows: list[Window] = []
    """Once there are enough, they are folded into one."""

    @property
    def complete(self) -> bool:
        return self.steady_rows >= BASELINE_ROWS

    def take(self, window: Window) -> None:
        self.steady_rows += 1
        if self.steady_rows <= BASELINE_ROWS:
            self.windows.append(window)
        if self.steady_rows == BASELINE_ROWS:
            names = tuple(window.conditions)
            conditions = dict(zip(names, self.mean(names).tolist(), strict=True))
            data = self.mean(column_names(window.columns)).tobytes()
            self.windows = [replace(window, data=data, conditions=conditions)]

    def mean(self, columns: tuple[str, ...]) -> Floats:
        if not self.windows:
            return np.full(len(columns), np.nan, np.float32)
        return first_cuts_mean([pick(window, columns) for window in self.windows])

    def condition(self, name: str, usual: float) -> float | None:
        """As it was when the edge was new; None until there has been a steady window."""
        return self.windows[0].conditions.get(name, usual) if self.windows else None
