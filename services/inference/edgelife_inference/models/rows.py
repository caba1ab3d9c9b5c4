"""A model's columns, picked out of windows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgelife.columns import channel_names, channel_of, column_names, is_rise
from edgelife.inputs import Floats, context_values
from edgelife.messages import Window


class Places(NamedTuple):
    """Where a model's columns are in one kind of window. A place is an index among the columns."""

    indices: NDArray[np.intp]
    """For each place, its index among the window's values."""
    elsewhere: list[int]
    """Those that are neither among the values nor text."""
    conditions: list[int]
    """Those of them that the window must have as cutting conditions. The rest are the rise
    columns of its channels, which come once the tool has a signature."""
    texts: list[int]
    """Those that stand for a condition that is text, in the order of `context_values`."""
    by_channel: dict[str, list[int]]
    rises: list[int]
    steady_only: list[int]
    """Features that mean nothing across an entry or an exit."""
    carries_rises: bool
    """The model reads rise columns, and this kind of window has them."""


@lru_cache(maxsize=4096)
def places(packed: str, columns: tuple[str, ...]) -> Places:
    """Letter case never tells columns apart, so a table's `F_RMS` is a live window's `F_rms`."""
    names, channels = column_names(packed), channel_names(packed)
    known = {name.casefold(): index for index, name in enumerate(names)}
    here = [place for place, name in enumerate(columns) if name.casefold() in known]
    rises = [place for place, name in enumerate(columns) if is_rise(name)]
    texts = [columns.index(name) for name in context_values(columns, {})]
    by_channel: dict[str, list[int]] = {}
    for place in sorted({*here, *rises}):
        if channel := channel_of(columns[place], channels):
            by_channel.setdefault(channel, []).append(place)
    elsewhere = sorted(set(range(len(columns))).difference(here, texts))
    return Places(
        np.array([known.get(name.casefold(), 0) for name in columns], np.intp),
        elsewhere,
        sorted(set(elsewhere).difference(*by_channel.values())),
        texts,
        by_channel,
        rises,
        [place for place in here if place not in rises],
        bool(rises) and any(map(is_rise, names)),
    )


def pick(window: Window, columns: tuple[str, ...], where: Places | None = None) -> Floats:
    """The window's value for each column; NaN for one that it lacks."""
    where = where or places(window.columns, columns)
    row = window.values[where.indices] if window.data else np.empty(len(columns), np.float32)
    if not window.steady:
        row[where.steady_only] = np.nan
    if where.elsewhere or not window.steady:
        conditions = {name.casefold(): value for name, value in window.conditions.items()}
        for place in where.elsewhere if window.steady else where.elsewhere + where.steady_only:
            row[place] = conditions.get(columns[place].casefold(), np.nan)
    return row
