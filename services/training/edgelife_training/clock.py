"""The model without sensors: life and wear from age, and from cutting conditions where they help.

Conditions set an edge's pace, as in Taylor's equation: life is a product of their powers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife.inputs import RowInputs, Scaling
from edgelife.prior import WEAR_SCATTER_FLOOR, ChangeRule, Prior
from edgelife_training.change_rule import Forecasts, choose_count_s, choose_rule
from edgelife_training.conditions import Conditions, conditions_alone, settings_of
from edgelife_training.sealing import describe
from edgelife_training.settings import Settings
from edgelife_training.survival import ENOUGH_FAILURES, Array, Survival, fit_survival
from edgelife_training.tracing import Cuts, traced_bundle
from edgelife_training.wear_curves import (
    Curve,
    last_reading,
    with_wear_by_age,
    with_wear_by_share,
)

_MOST_HELD_OUT_SINGLY = 20
_GROUPED_FOLDS = 10
_COUNTDOWN_STEPS = 50
_UNSEEN_END_SD = 0.5
_AGES = np.r_[np.linspace(0, 2, 41), np.geomspace(2.2, 100, 12), 1e6]
"""In median lives: where the survival fit is tabulated for a graph."""


@dataclass(frozen=True, eq=False)
class Clock:
    fitted_to: Dataset
    prior: Prior
    """Of an edge under average conditions."""
    conditions: Conditions
    slopes: Array
    """Empty if conditions do not help."""
    stretches: Array
    """Of the lives that it was fitted to: how many times the median their conditions give."""
    wear_curve: Curve
    """Against age under average conditions."""
    ends_s: dict[Life, float]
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

    def countdown(self, life: Life) -> Forecasts:
        """What it says through a life from `conditions_alone`."""
        age_s = np.linspace(0, life.age_s[-1], _COUNTDOWN_STEPS)
        settings = np.tile(life.values[0], (len(age_s), 1))
        return Forecasts(age_s, self.rul_s(Cuts(settings[:, None], settings, age_s[:, None]))[:, 0])

    def _stretch(self, cuts: Cuts) -> Array:
        if not self.slopes.size:
            return cuts.age_s * 0 + 1
        stretch = np.exp(self.conditions(cuts.baseline) @ self.slopes[:, None])
        # A new mix of settings is never expected to do better or worse than any that was seen.
        seen: Array = np.minimum(np.maximum(stretch, self.stretches.min()), self.stretches.max())
        return seen


def train(dataset: Dataset, limit_um: float, settings: Settings | None = None) -> Bundle:
    """It has a graph only if conditions help, and otherwise goes by the best count."""
    settings, prior = settings or Settings(), fit_prior(dataset, limit_um)
    conditions = conditions_alone(dataset)
    clock = fit_clock(conditions, limit_um)
    count_s = choose_count_s(dataset.lives, limit_um, settings)
    if not clock.slopes.size:
        return Bundle(describe("clock", dataset, structs.replace(prior, rule=ChangeRule(count_s))))
    said = {
        life: its_clock.countdown(life)
        for held_out, its_clock in held_out_clocks(clock)
        for life in held_out
    }
    rule = choose_rule(count_s, said, limit_um, settings.overrun_cost)
    scaling = Scaling.fit(settings_of(conditions.lives))
    inputs = RowInputs(conditions.about.columns, 1, scaling)
    manifest = describe("clock", dataset, structs.replace(prior, rule=rule), inputs)
    return traced_bundle(manifest, clock.forecast)


def held_out_clocks(clock: Clock) -> Iterator[tuple[list[Life], Clock]]:
    """Groups of the lives that `clock` was fitted to, each with a clock fitted to the others."""
    lives = clock.fitted_to.lives
    folds = len(lives) if len(lives) <= _MOST_HELD_OUT_SINGLY else _GROUPED_FOLDS
    # Dealing the lives out by length gives every fold short and long ones, in any order of import.
    by_length = sorted(lives, key=clock.ends_s.__getitem__)
    for held_out in (by_length[fold::folds] for fold in range(folds)):
        others = [life for life in lives if life not in held_out]
        if any(life.age_s[-1] > 0 for life in others):
            yield held_out, fit_clock(clock.fitted_to.with_lives(others), clock.prior.limit_um)


def fit_prior(dataset: Dataset, limit_um: float) -> Prior:
    """What the lives say when nothing is known of an edge but its age."""
    return fit_clock(with_columns(dataset, []), limit_um).prior


def fit_clock(dataset: Dataset, limit_um: float) -> Clock:
    """`dataset` is from `conditions_alone`. Its columns are the first of any cuts to be judged."""
    lives = dataset.lives
    if not any(life.age_s[-1] > 0 for life in lives):
        raise UserError("There is no life with any cutting time to learn from. Import some first.")
    conditions, ends = Conditions.fit(dataset), [life.end_s(limit_um) for life in lives]
    survival, stretches = _fit_lives(lives, limit_um, ends, conditions)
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
    ends_s = {
        life: _likely_end_s(life, prior, stretch) if end_s is None else end_s
        for life, end_s, stretch in zip(lives, ends, stretches, strict=True)
    }
    prior, wear_curve = with_wear_by_age(prior, lives, stretches)
    return Clock(dataset, prior, conditions, survival.slopes, stretches, wear_curve, ends_s)


def with_columns(dataset: Dataset, columns: Sequence[int]) -> Dataset:
    names = tuple(dataset.about.columns[column] for column in columns)
    conditions = tuple(name for name in dataset.about.conditions if name in names)
    return Dataset(
        structs.replace(dataset.about, columns=names, conditions=conditions),
        tuple(replace(life, values=life.values[:, list(columns)]) for life in dataset.lives),
    )


def _fit_lives(
    lives: Sequence[Life], limit_um: float, seen: Sequence[float | None], conditions: Conditions
) -> tuple[Survival, Array]:
    """Also gives how many times the median each life's conditions should make it last."""
    # With no end seen, the trend of wear is the only word on when a life would have ended.
    ends = seen if any(seen) else [_end_by_trend_s(life, limit_um) for life in lives]
    lasted_s = np.array([end or life.age_s[-1] for end, life in zip(ends, lives, strict=True)])
    failed, cut = np.array([bool(end_s) for end_s in ends]), lasted_s > 0
    settings = conditions(settings_of(lives))
    survival = fit_survival(lasted_s[cut], failed[cut], settings[cut], conditions.families)
    if not any(seen):
        survival = replace(survival, log_sd=max(survival.log_sd, _UNSEEN_END_SD))
    return survival, np.exp(settings[:, : len(survival.slopes)] @ survival.slopes)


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
