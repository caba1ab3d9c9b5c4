"""A few dozen rows of each life, read exactly as serving would have read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgelife.dataset import Dataset, Life
from edgelife.inputs import MAX_REMEMBERED
from edgelife_training.auto.members import Examples, Facts
from edgelife_training.auto.signs import Signs, fit_scale
from edgelife_training.auto.targets import Target
from edgelife_training.clock import Clock, row_inputs, with_columns
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts
from edgelife_training.wear_curves import spread_out

_ROWS_IN_ALL = 2000
_ROWS_PER_LIFE = (8, 40)
"""Neighbouring rows say nearly the same, so more would only cost time."""


@dataclass(frozen=True, eq=False)
class Lesson:
    life: Life
    end_s: float
    rows: NDArray[np.intp]
    baseline: Array
    signs: Signs
    weight: float
    """One for a life with the usual number of labelled rows."""


def prepare_lessons(dataset: Dataset, clock: Clock, steps: int, target: Target) -> list[Lesson]:
    """For the lives that have labels. `clock` was fitted to `dataset`."""
    most = int(np.clip(_ROWS_IN_ALL // len(dataset.lives), *_ROWS_PER_LIFE))
    ends_s = clock.ends_s.tolist()
    labelled = [target.rows(life, end_s) for life, end_s in zip(dataset.lives, ends_s, strict=True)]
    chosen = {n: spread_out(rows, most) for n, rows in enumerate(labelled) if rows.any()}
    if not chosen:
        return []
    baselines: dict[int, list[Array]] = {n: [] for n in chosen}
    signs: dict[int, list[Signs]] = {n: [] for n in chosen}
    # A model may remember only so many columns, and here there are still all of them.
    width, at_once = len(dataset.about.columns), MAX_REMEMBERED // steps
    for start in range(0, width, at_once):
        part = with_columns(dataset, range(start, min(start + at_once, width)))
        inputs, scale = row_inputs(part, steps), fit_scale(part)
        for n, rows in chosen.items():
            life = part.lives[n]
            cuts = Cuts.of(inputs, inputs.feed_life(life.values, life.age_s, rows))
            baselines[n].append(cuts.baseline)
            signs[n].append(Signs.read(cuts, scale, steps))
    # A long life says more than a short one, but not in proportion.
    sizes = np.sqrt([labelled[n].sum() for n in chosen])
    return [
        Lesson(
            dataset.lives[n],
            ends_s[n],
            rows,
            np.concatenate(baselines[n], axis=1),
            Signs.joined(signs[n], axis=1),
            weight,
        )
        for (n, rows), weight in zip(chosen.items(), (sizes / sizes.mean()).tolist(), strict=True)
    ]


def examples(lessons: Sequence[Lesson], target: Target, clock: Clock) -> Examples:
    """Sets the lessons beside what `clock` says of them."""
    baseline = np.concatenate([lesson.baseline for lesson in lessons])
    age_s = np.concatenate([lesson.life.age_s[lesson.rows, None] for lesson in lessons])
    cuts = Cuts(baseline[:, None], baseline, age_s)
    counts = [len(lesson.rows) for lesson in lessons]
    life_s = clock.life_s(cuts)
    labels = [
        target.label(lesson.life, lesson.end_s, lesson.rows, its_life_s)
        for lesson, its_life_s in zip(
            lessons, np.split(life_s, np.cumsum(counts)[:-1]), strict=True
        )
    ]
    weights = [each.weight * target.certainty(each.life, each.end_s) for each in lessons]
    signs = Signs.joined([lesson.signs for lesson in lessons], axis=0)
    return Examples(
        facts(cuts, signs, target, clock),
        np.concatenate(labels),
        np.repeat(np.divide(weights, counts), counts)[:, None],
        life_s / clock.prior.median_life_s,
    )


def facts(cuts: Cuts, signs: Signs, target: Target, clock: Clock) -> Facts:
    conditions = clock.conditions(cuts.baseline) if clock.slopes.size else None
    return Facts(signs, target.by_clock(clock, cuts), conditions)
