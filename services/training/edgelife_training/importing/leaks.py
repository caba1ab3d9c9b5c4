"""Recognises a column that was worked out from when each life ended.

A model trained on one scores perfectly and is useless, since no live edge knows its own end.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from edgelife.errors import UserError
from edgelife.tables import Table
from edgelife_training.importing.labels import Floats, Rows

_FEWEST_ROWS = 4
"""Fewer values than this fall in order by chance."""

_Course = tuple[Floats, Floats]
"""One life's ages and values."""


def refuse_hindsight(
    table: Table, column: str, values: Floats, age_s: Floats, lives: Iterable[Rows], cure: str
) -> None:
    known = (rows[~np.isnan(values[rows])] for rows in lives)
    courses = [(age_s[rows], values[rows]) for rows in known if len(rows) >= _FEWEST_ROWS]
    if not courses:
        return
    if all(_falls_like_a_clock(*course) for course in courses) or _heads_for_one_end(courses):
        problem = "counts down to the end of each life"
    elif _is_the_length(courses):
        problem = "gives the length of each life"
    else:
        return
    raise UserError(
        f'{table.path}: the column "{column}" {problem}, which a live edge cannot know; {cure}'
    )


def _falls_like_a_clock(age_s: Floats, values: Floats) -> bool:
    """By one step a row or a second, all the way; a few rows may be out of order."""
    for clock in (np.arange(len(values)), age_s):
        slopes = np.diff(values) / np.diff(clock)
        slope = np.median(slopes)
        steady = np.mean(np.abs(slopes - slope) < -0.02 * slope) > 0.7
        if steady and np.ptp(values) > -0.8 * slope * np.ptp(clock):
            return True
    return False


def _heads_for_one_end(courses: Sequence[_Course]) -> bool:
    """As a capped or rounded remaining life does, or the share of life used."""
    steps = np.concatenate([np.diff(values) for _, values in courses])
    falls = bool((steps <= 0).all())
    if not (falls or (steps >= 0).all()):
        return False
    ends = np.array([values[-1] for _, values in courses if values[0] != values[-1]])
    if 2 * len(ends) <= len(courses):
        return False
    step = np.median(np.abs(steps[steps != 0]))
    if falls and (np.abs(ends) <= step).all() and np.count_nonzero(steps) >= _FEWEST_ROWS:
        return True
    lengths = {len(values) for _, values in courses}
    return len(lengths) > 1 and len(ends) > 1 and bool(np.ptp(ends) < step / 2)


def _is_the_length(courses: Sequence[_Course]) -> bool:
    if any(np.ptp(values) for _, values in courses):
        return False
    constants = np.array([values[0] for _, values in courses])
    if len(set(constants)) < 2:
        return False
    rows = [len(values) for _, values in courses]
    ends_s = [age_s[-1] for age_s, _ in courses]
    ratios = (constants / np.maximum(length, 1e-9) for length in (rows, ends_s))
    return any(len(each) > 2 and np.ptp(each) < 1e-3 * each.mean() for each in ratios)
