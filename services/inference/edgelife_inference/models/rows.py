"""A model's columns, picked out of windows; and the first cuts that an edge is compared with."""

from functools import lru_cache

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from edgelife.columns import column_names
from edgelife.inputs import BASELINE_ROWS, Floats, first_cuts_mean
from edgelife.messages import Window


def pick(window: Window, columns: tuple[str, ...]) -> tuple[Floats, list[str]]:
    """The window's value for each column, and the columns that it lacks, which read NaN."""
    indices, elsewhere = _places(window.columns, columns)
    row = window.values[indices] if window.data else np.empty(len(columns), np.float32)
    if not elsewhere:
        return row, []
    conditions = {name.casefold(): value for name, value in window.conditions.items()}
    for place in elsewhere:
        row[place] = conditions.get(columns[place].casefold(), np.nan)
    return row, [columns[place] for place in elsewhere if np.isnan(row[place])]


@lru_cache(maxsize=4096)
def _places(packed: str, columns: tuple[str, ...]) -> tuple[NDArray[np.intp], list[int]]:
    """Where each column is among a window's values, and which ones are not there."""
    known = {name.casefold(): index for index, name in enumerate(column_names(packed))}
    indices = np.array([known.get(name.casefold(), 0) for name in columns], np.intp)
    return indices, [place for place, name in enumerate(columns) if name.casefold() not in known]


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
        return first_cuts_mean([pick(window, columns)[0] for window in self.windows])
