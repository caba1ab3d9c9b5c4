"""The settings that differ between lives, numbers and text alike, as of each edge's first cuts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgelife.dataset import Dataset, Description, Life
from edgelife.inputs import BASELINE_ROWS, context_column, context_values, first_cuts_mean
from edgelife_training.survival import Array

MAX_CONDITIONS = 16
_MAX_TEXTS = 64
"""So many of the commonest machines, jobs and so on may have an effect of their own."""
_NUMBERS = ""


@dataclass(frozen=True, eq=False)
class Scale:
    """Reads positive columns by their logarithm and others as they are, within bounds."""

    low: Array
    high: Array

    @classmethod
    def fit(cls, least: Array, most: Array, margin: float) -> Self:
        """The bounds lie `margin` of the range beyond it, but never across zero."""
        room = margin * (most - least)
        return cls(np.maximum(least - room, np.where(least > 0, least / 2, -np.inf)), most + room)

    def bounded(self, values: Array) -> Array:
        within: Array = np.minimum(np.maximum(values, self.low), self.high)
        return within

    def relative(self, values: Array) -> Array:
        """Of values within bounds. Differences of the result are ratios, where ratios exist."""
        positive = (self.low > 0).astype(np.float64)
        logarithm = np.log(values * positive + (1 - positive))
        mixed: Array = logarithm + values * (1 - positive)
        return mixed


@dataclass(frozen=True, eq=False)
class Conditions:
    """They are a model's first columns. A setting beyond those seen counts as the nearest one."""

    scale: Scale
    mean: Array
    unit: Array
    families: tuple[str, ...]
    """For each, the name of the text that it stands for. All the numbers are one family."""

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        """`dataset` is from `conditions_alone`, or has some of such a data set's lives."""
        firsts = settings_of(dataset.lives)
        scale = Scale(firsts.min(0), firsts.max(0))
        relative = scale.relative(firsts)
        names = {
            context_column(name, value): name
            for life in dataset.lives
            for name, value in life.context.items()
        }
        families = tuple(names.get(column, _NUMBERS) for column in dataset.about.columns)
        sd = relative.std(0)
        unit = np.where([family == _NUMBERS for family in families], sd, 1)
        return cls(scale, relative.mean(0), np.where(sd > 1e-9, unit, np.inf), families)

    def __call__(self, baseline: Array) -> Array:
        """Centred. Numbers are in standard deviations."""
        own = baseline[:, np.arange(len(self.mean))]
        return (self.scale.relative(self.scale.bounded(own)) - self.mean) / self.unit


def settings_of(lives: Sequence[Life]) -> Array:
    """(lives, conditions), of lives from `conditions_alone`."""
    return np.array([life.values[0] for life in lives], np.float64)


def conditions_alone(dataset: Dataset) -> Dataset:
    """The same lives, with a column for each condition that differs between them, and no other.

    A number that a life lacks is taken to be average.
    """
    numbers = setting_columns(dataset)
    uses = Counter(context_column(*pair) for life in dataset.lives for pair in life.context.items())
    # A text that only one life has cannot be told from that life's own luck.
    texts = sorted(column for column, lives in uses.most_common(_MAX_TEXTS) if lives > 1)
    firsts = np.array(
        [
            [
                *first_cuts_mean(life.values[:BASELINE_ROWS, numbers]),
                *context_values(texts, life.context).values(),
            ]
            for life in dataset.lives
        ],
        np.float32,
    )
    least, most = np.fmin.reduce(firsts), np.fmax.reduce(firsts)
    differs = np.flatnonzero(most - least > 1e-5 * np.abs(most))
    names = [*(dataset.about.columns[column] for column in numbers), *texts]
    kept = tuple(names[column] for column in differs)
    firsts = firsts[:, differs]
    firsts = np.where(np.isfinite(firsts), firsts, first_cuts_mean(firsts))
    lives = (
        replace(life, values=np.broadcast_to(row, (len(life.age_s), len(kept))))
        for life, row in zip(dataset.lives, firsts, strict=True)
    )
    return Dataset(Description(columns=kept, conditions=kept), tuple(lives))


def setting_columns(dataset: Dataset) -> list[int]:
    """Those declared, or else those that never change within a life, as a table's settings do."""
    about = dataset.about
    if about.conditions:
        return [about.columns.index(name) for name in about.conditions][:MAX_CONDITIONS]
    fixed = np.arange(len(about.columns))
    for life in dataset.lives:
        values = life.values[:, fixed]
        fixed = fixed[~(np.fmax.reduce(values) > np.fmin.reduce(values))]
    return fixed.tolist() if len(fixed) <= MAX_CONDITIONS else []


def known_contexts(lives: Sequence[Life]) -> dict[str, tuple[str, ...]]:
    """The values of each text condition, for telling an edge that is unlike all these lives.

    Where most lives have a value to themselves, held-out lives have already tried the model on
    new values, so a new one is no news.
    """
    uses = Counter(pair for life in lives for pair in life.context.items())
    known = {}
    for name in sorted({name for name, _ in uses}):
        counts = {value: count for (its_name, value), count in uses.items() if its_name == name}
        alone = sum(count == 1 for count in counts.values())
        if alone < 3 or 2 * alone <= sum(counts.values()):
            known[name] = tuple(sorted(counts))
    return known
