"""The model without sensors: life and wear from age, and from cutting conditions where they help.

Conditions set an edge's pace, as in Taylor's equation: life is a product of their powers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife.inputs import BASELINE_ROWS, RowInputs, Scaling, first_cuts_mean
from edgelife.prior import WEAR_SCATTER_FLOOR, Prior
from edgelife_training.sealing import describe
from edgelife_training.survival import ENOUGH_FAILURES, Array, Survival, fit_survival
from edgelife_training.tracing import Cuts, traced_bundle
from edgelife_training.wear_curves import (
    Curve,
    last_reading,
    with_wear_by_age,
    with_wear_by_share,
)

MAX_CONDITIONS = 16
_AGES = np.r_[np.linspace(0, 2, 41), np.geomspace(2.2, 100, 12), 1e6]
"""In median lives: where the survival fit is tabulated for a graph."""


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
    """The settings that differ between lives, as of each edge's first cuts."""

    columns: NDArray[np.intp]
    scale: Scale
    mean: Array
    sd: Array

    def __call__(self, baseline: Array) -> Array:
        """Standardised."""
        relative = self.scale.relative(self.scale.bounded(baseline[:, self.columns]))
        return (relative - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class Clock:
    prior: Prior
    """Of an edge under average conditions."""
    conditions: Conditions
    slopes: Array
    """Empty if conditions do not help."""
    wear_curve: Curve
    """Against age under average conditions."""
    ends_s: Array
    """Of the lives that it was fitted to: when each ended, or most likely would have."""

    def life_s(self, cuts: Cuts) -> Array:
        """The median life under each row's conditions."""
        return self._stretch(cuts) * self.prior.median_life_s

    def rul_s(self, cuts: Cuts, point: int = 0) -> Array:
        """`point` picks the median, 5% or 95% point, in the order of `Prior.remaining_s`."""
        life_s, median_s = self.life_s(cuts), self.prior.median_life_s
        left = np.array([self.prior.remaining_s(age * median_s)[point] for age in _AGES]) / median_s
        return Curve(_AGES, left)(cuts.age_s / life_s) * life_s

    def wear_um(self, cuts: Cuts) -> Array:
        return self.wear_curve(cuts.age_s / self._stretch(cuts))

    def forecast(self, cuts: Cuts) -> dict[str, Array]:
        names = ("rul_s", "rul_low_s", "rul_high_s")
        outputs = {name: self.rul_s(cuts, point) for point, name in enumerate(names)}
        if self.prior.wear_by_age_um:
            wear_um = outputs["wear_um"] = self.wear_um(cuts)
            floor_um = WEAR_SCATTER_FLOOR * self.prior.limit_um
            outputs["wear_sd_um"] = (wear_um + floor_um) * self.prior.wear_scatter
        return outputs

    def _stretch(self, cuts: Cuts) -> Array:
        if not self.slopes.size:
            return cuts.age_s * 0 + 1
        return np.exp(self.conditions(cuts.baseline) @ self.slopes[:, None])


def train(dataset: Dataset, limit_um: float, settings: object = None) -> Bundle:
    """The clock has no settings. It has a graph only if conditions help."""
    prior = fit_prior(dataset, limit_um)
    narrowed = with_columns(dataset, _condition_columns(dataset))
    clock = fit_clock(narrowed, limit_um)
    if not clock.slopes.size:
        return Bundle(describe("clock", dataset, prior))
    manifest = describe("clock", dataset, prior, row_inputs(narrowed, steps=1))
    return traced_bundle(manifest, clock.forecast, narrowed.lives[0])


def fit_prior(dataset: Dataset, limit_um: float) -> Prior:
    """What the lives say when nothing is known of an edge but its age."""
    return fit_clock(with_columns(dataset, []), limit_um).prior


def fit_clock(dataset: Dataset, limit_um: float) -> Clock:
    lives = dataset.lives
    if not any(life.age_s[-1] > 0 for life in lives):
        raise UserError("There is no life with any cutting time to learn from. Import some first.")
    conditions, settings = _fit_conditions(dataset)
    survival, stretches = _fit_lives(lives, limit_um, settings)
    ends = [_seen_end_s(life, limit_um) for life in lives]
    prior = Prior(
        limit_um,
        survival.median_s,
        survival.log_sd,
        calibrated=sum(end_s is not None for end_s in ends) >= ENOUGH_FAILURES,
        widening=survival.widening,
    )
    prior = with_wear_by_share(
        prior, [(life, end) for life, end in zip(lives, ends, strict=True) if end]
    )
    ends_s = np.array(
        [
            _likely_end_s(life, prior, stretch) if end_s is None else end_s
            for life, end_s, stretch in zip(lives, ends, stretches, strict=True)
        ]
    )
    prior, wear_curve = with_wear_by_age(prior, lives, stretches)
    return Clock(prior, conditions, survival.slopes, wear_curve, ends_s)


def _condition_columns(dataset: Dataset) -> list[int]:
    """Those declared, or else those that never change within a life, as a table's settings do."""
    about = dataset.about
    if about.conditions:
        return [about.columns.index(name) for name in about.conditions][:MAX_CONDITIONS]
    fixed = np.all([(life.values == life.values[0]).all(0) for life in dataset.lives], axis=0)
    differs = np.ptp([life.values[0] for life in dataset.lives], axis=0) > 0
    found = np.flatnonzero(fixed & differs).tolist()
    return found if len(found) <= MAX_CONDITIONS else []


def with_columns(dataset: Dataset, columns: Sequence[int]) -> Dataset:
    names = tuple(dataset.about.columns[column] for column in columns)
    conditions = tuple(name for name in dataset.about.conditions if name in names)
    return Dataset(
        structs.replace(dataset.about, columns=names, conditions=conditions),
        tuple(replace(life, values=life.values[:, list(columns)]) for life in dataset.lives),
    )


def row_inputs(dataset: Dataset, steps: int) -> RowInputs:
    rows = np.concatenate([life.values for life in dataset.lives])
    rows[0, np.isnan(rows).all(0)] = 0  # a column may be empty, and its scaling may not
    return RowInputs(dataset.about.columns, steps, Scaling.fit(rows))


def _fit_conditions(dataset: Dataset) -> tuple[Conditions, Array]:
    """Also gives each life's standardised conditions, which are average where unknown."""
    firsts = np.array(
        [first_cuts_mean(life.values[:BASELINE_ROWS]) for life in dataset.lives], np.float64
    )
    least, most = np.fmin.reduce(firsts), np.fmax.reduce(firsts)
    differs = most - least > 1e-5 * np.abs(most)
    columns = np.array([each for each in _condition_columns(dataset) if differs[each]], np.intp)
    scale = Scale.fit(least[columns], most[columns], margin=0.5)
    relative = scale.relative(firsts[:, columns])
    conditions = Conditions(columns, scale, np.nanmean(relative, 0), np.nanstd(relative, 0))
    return conditions, np.nan_to_num(conditions(firsts))


def _fit_lives(lives: Sequence[Life], limit_um: float, settings: Array) -> tuple[Survival, Array]:
    """Also gives how many times the median each life's conditions should make it last."""
    ends = [_seen_end_s(life, limit_um) for life in lives]
    if not any(ends):
        # The trend of wear is then the only word on when a life would have ended.
        ends = [_end_by_trend_s(life, limit_um) for life in lives]
    lasted_s = np.array([end or life.age_s[-1] for end, life in zip(ends, lives, strict=True)])
    failed, cut = np.array([bool(end_s) for end_s in ends]), lasted_s > 0
    survival = fit_survival(lasted_s[cut], failed[cut], settings[cut])
    if not any(life.end_s(limit_um) for life in lives):
        survival = replace(survival, log_sd=max(survival.log_sd, 0.4))
    return survival, np.exp(settings[:, : len(survival.slopes)] @ survival.slopes)


def _seen_end_s(life: Life, limit_um: float) -> float | None:
    """An edge that was past the limit when first measured had crossed it some time before."""
    end_s, known = life.end_s(limit_um), life.wear_um[np.isfinite(life.wear_um)]
    if end_s and known.size and known[0] > limit_um:
        return end_s * float(np.sqrt(limit_um / known[0]))  # wear speeds up as it grows
    return end_s


def _end_by_trend_s(life: Life, limit_um: float) -> float | None:
    reading = last_reading(life)
    if reading is None:
        return None
    age_s, wear_um = reading
    share = Prior(limit_um, age_s, 0).share_used(wear_um)
    return max(float(life.age_s[-1]), age_s / max(share, 0.1))


def _likely_end_s(life: Life, prior: Prior, stretch: float) -> float:
    """Of a censored life: by its last wear if that is known, and otherwise by its age."""
    last_s = float(life.age_s[-1])
    reading = last_reading(life)
    if reading is None:
        return last_s + stretch * prior.remaining_s(last_s / stretch)[0]
    age_s, wear_um = reading
    life_s = max(age_s, stretch * prior.median_life_s)
    return max(last_s, age_s + (1 - prior.share_used(wear_um)) * life_s)
