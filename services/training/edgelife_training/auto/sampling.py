"""Which columns `auto` reads, and a few dozen rows of each life, read as serving reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy import special

from edgelife.columns import is_rise
from edgelife.dataset import Dataset, Description, Life
from edgelife.inputs import (
    BASELINE_ROWS,
    MAX_REMEMBERED,
    Floats,
    RowInputs,
    Scaling,
    baselines_at,
    recent_at,
)
from edgelife.wear_trend import WearTrend, mean_of_known
from edgelife_training.auto.wear_signs import Signs
from edgelife_training.clock import Clock
from edgelife_training.conditions import Scale, setting_columns, settings_of
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts
from edgelife_training.wear_curves import spread_out

_MOST_SIGNALS = 4000
_SURVEYED_ROWS = 20_000
_TREND_ROWS = 8
_MOST_STEPS = 32
_STEPS_SHARE = 0.03
"""Signs are averaged over this share of a typical life."""
_LEAST_STRANGE = 0.1
"""First cuts that differ by less than the wear of this share of a life are never strange."""

Rows = NDArray[np.intp]


def signal_columns(dataset: Dataset) -> list[int]:
    """Those that vary, are mostly filled in, are no setting and come from no channel that clips."""
    about, settings = dataset.about, setting_columns(dataset)
    sound = [
        column
        for column, name in enumerate(about.columns)
        if column not in settings and not about.clips(name)
    ]
    rows = _survey(dataset.lives, sound)
    known = np.isfinite(rows)
    mostly = 2 * known.sum(0) > known.any(1).sum()
    # A rise is empty only while a signature is learned, which may be for much of a short history.
    mostly |= np.array([is_rise(about.columns[column]) for column in sound], np.bool_)
    varies = np.fmax.reduce(rows, initial=-np.inf) > np.fmin.reduce(rows, initial=np.inf)
    return [sound[place] for place in np.flatnonzero(mostly & varies)][:_MOST_SIGNALS]


@dataclass(frozen=True, eq=False)
class _Course:
    """One life's columns, and what is asked of them again and again."""

    values: Floats
    heard: NDArray[np.bool_]
    """The rows that hold any of the signals."""
    firsts: Rows
    """Its first steady rows, which make its baseline."""

    @classmethod
    def of(cls, life: Life, about: Description, signals: list[int]) -> Self:
        heard = np.asarray(np.isfinite(life.values)[:, signals].any(axis=1))
        return cls(life.values, heard, np.flatnonzero(about.steady_rows(life))[:BASELINE_ROWS])


@dataclass(frozen=True, eq=False)
class Sampler:
    """A model's inputs are the conditions of `conditions_alone`, and then some signal columns."""

    courses: dict[Life, _Course]
    """By the life with its conditions alone."""
    signals: list[int]
    inputs: RowInputs
    scale: Scale
    """It bounds each signal some way beyond its usual range, so that no spike rules a forecast."""

    @classmethod
    def fit(cls, dataset: Dataset, signals: list[int], clock: Clock, margin: float) -> Self:
        """`clock` was fitted to the conditions of these lives. For `margin`, see `Scale`."""
        conditions, rows = clock.fitted_to, _survey(dataset.lives, signals)
        least, most = np.nanquantile(rows, [0.01, 0.99], axis=0).astype(np.float64)
        # A rise starts from zero, so it has no logarithm even if all that were seen are above it.
        least[[is_rise(dataset.about.columns[each]) for each in signals] & (least > 0)] = 0
        columns = conditions.about.columns + tuple(dataset.about.columns[each] for each in signals)
        courses = [_Course.of(life, dataset.about, signals) for life in dataset.lives]
        sizes = [len(course.heard) for course in courses if course.heard.any()]
        steps = int(np.clip(round(_STEPS_SHARE * np.median(sizes)), 1, _MOST_STEPS))
        parts = (structs.astuple(Scaling.fit(x)) for x in (settings_of(conditions.lives), rows))
        scaling = Scaling(*(first + second for first, second in zip(*parts, strict=True)))
        inputs = RowInputs(columns, min(steps, MAX_REMEMBERED // len(columns)), scaling)
        by_life = dict(zip(conditions.lives, courses, strict=True))
        sampler = cls(by_life, signals, inputs, Scale.fit(least, most, margin))
        return replace(sampler, inputs=structs.replace(inputs, trend=sampler._trend(clock.ends_s)))

    def heard(self, life: Life) -> NDArray[np.bool_]:
        """The rows that hold any of the signals."""
        return self.courses[life].heard

    def cuts(self, life: Life, rows: Rows) -> Cuts:
        return Cuts.of(self.inputs, self.inputs.feed(*self._raw(life, rows), life.age_s[rows]))

    def signs(self, cuts: Cuts) -> Signs:
        own = np.arange(len(self.inputs.columns))[-len(self.signals) :]
        low, high = np.full((2, len(self.inputs.columns)), [[-np.inf], [np.inf]])
        low[own], high[own] = self.scale.low, self.scale.high
        steps = self.inputs.steps
        level = np.full(steps, 1 / steps) @ Scale(low, high).bounded(cuts.recent)
        return Signs.read(level[:, own], cuts.baseline[:, own], self.scale)

    def _raw(self, life: Life, rows: Rows) -> tuple[Floats, Floats]:
        """The recent windows and the baseline at these rows."""
        course = self.courses[life]
        recent = recent_at(course.values, rows, self.inputs.steps)
        baseline = baselines_at(course.values, course.firsts, rows)
        return self._inputs_of(life, recent), self._inputs_of(life, baseline)

    def _inputs_of(self, life: Life, values: Floats) -> Floats:
        settings = np.broadcast_to(life.values[0], (*values.shape[:-1], life.values.shape[1]))
        return np.concatenate([settings, values.take(self.signals, axis=-1)], axis=-1)

    def _trend(self, ends_s: Mapping[Life, float]) -> WearTrend:
        rises, shares, firsts = [], [], []
        for life, end_s in ends_s.items():
            rows = spread_out(self.heard(life) & (life.age_s <= end_s), _TREND_ROWS)
            if rows.size and end_s > 0:
                recent, baseline = self.inputs.scaled(*self._raw(life, rows))
                rises.append(mean_of_known(recent, axis=1) - baseline)
                shares.append(life.age_s[rows, None] / end_s)
                firsts.append(baseline[-1])
        return _fit_trend(rises, shares, firsts, len(self.inputs.columns), len(self.signals))


def _fit_trend(
    rises: list[Floats], shares: list[Array], firsts: list[Floats], width: int, signals: int
) -> WearTrend:
    rise = np.concatenate([np.empty((0, width)), *rises])
    known = np.isfinite(rise) & (np.arange(width) >= width - signals)
    rise, used = np.where(known, rise, 0), known * np.concatenate([np.empty((0, 1)), *shares])
    slopes = (used * rise).sum(0) / ((used**2).sum(0) + 1e-9)
    scatter = ((rise - used * slopes) ** 2).sum(0) / np.maximum(known.sum(0), 1)
    # The floor keeps one very clean column from making all the others count for nothing.
    weights = slopes / (scatter + 0.01 * slopes**2 + 1e-9)
    weights /= weights @ slopes + 1e-9
    trend = WearTrend(tuple(slopes.tolist()), tuple(weights.tolist()))
    # Where conditions differ between lives, so do ordinary first cuts.
    if len(firsts) < 3 or signals < width:
        return trend
    levels = trend.level(np.array(firsts))
    lives, middle = len(levels), float(levels.mean())
    reach = special.stdtrit(lives - 1, 0.995) * levels.std(ddof=1) * np.sqrt(1 + 1 / lives)
    return structs.replace(trend, fresh_level=middle, fresh_reach=max(float(reach), _LEAST_STRANGE))


def _survey(lives: Sequence[Life], columns: list[int]) -> Floats:
    """Enough rows of every life to tell each column's range."""
    most = max(_SURVEYED_ROWS // len(lives), 20)
    rows = (spread_out(np.ones(len(life.age_s), np.bool_), most) for life in lives)
    return np.concatenate(
        [life.values[at][:, columns] for life, at in zip(lives, rows, strict=True)]
    )
