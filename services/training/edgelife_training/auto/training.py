"""Tries every member on held-out lives, refits those that earn a say, and packs the blend."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset
from edgelife.prior import ChangeRule
from edgelife_training import clock as clocks
from edgelife_training.auto import regressions
from edgelife_training.auto.blend import Reach, toward_clock, weigh
from edgelife_training.auto.examples import examples_of, facts_of, take_samples
from edgelife_training.auto.facts import Learner, Member
from edgelife_training.auto.path import Path, path_from_own_start
from edgelife_training.auto.sampling import Sampler, signal_columns
from edgelife_training.auto.targets import LifeLeft, Target, Wear
from edgelife_training.auto.trials import try_members
from edgelife_training.change_rule import CLEAR_SAVING, choose_count_s, choose_rule
from edgelife_training.clock import Clock, fit_clock, fit_prior, held_out_clocks
from edgelife_training.conditions import conditions_alone
from edgelife_training.sealing import describe
from edgelife_training.settings import Settings
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts, traced_bundle


@dataclass(frozen=True)
class Design:
    """What was chosen by leaving whole data sets out; see `reproduce.defaults`."""

    life_members: tuple[Learner, ...] = (
        regressions.POWER_LAW,
        regressions.LINE,
        regressions.PACE,
        regressions.SIMILAR,
        Path.fit,
        path_from_own_start,
    )
    wear_members: tuple[Learner, ...] = (
        regressions.CONSENSUS,
        regressions.LOAD,
        regressions.LOG_LOAD,
        regressions.PACE,
    )
    least_saving: float = 0.2
    """The share of the count's cost that trusted signals must promise to save, to be followed."""


@dataclass(frozen=True, eq=False)
class _Panel:
    """The members that have a say on one target."""

    target: Target
    clock_weight: float
    members: list[tuple[float, Member]]
    reach: Reach


@dataclass(frozen=True, eq=False)
class Auto:
    clock: Clock
    sampler: Sampler
    panels: list[_Panel]
    rule: ChangeRule

    def forecast(self, cuts: Cuts) -> dict[str, Array]:
        """Whatever the signals tell nothing of is left to the clock."""
        outputs = self.clock.forecast(cuts)
        signs, life_s = self.sampler.signs(cuts), self.clock.life_s(cuts)
        for panel in self.panels:
            facts = facts_of(cuts, signs, panel.target, self.clock)
            value = facts.clock * panel.clock_weight
            for weight, member in panel.members:
                value = value + member(facts) * weight
            outputs |= panel.target.outputs(value, *panel.reach(value), life_s)
        return outputs


def train(dataset: Dataset, limit_um: float, settings: Settings | None = None) -> Bundle:
    """Where the signals tell nothing, or there are none, it is the clock."""
    prior = fit_prior(dataset, limit_um)
    auto = fit_auto(dataset, limit_um, settings or Settings(), Design())
    if auto is None:
        bundle = clocks.train(dataset, limit_um, settings)
        return replace(bundle, manifest=structs.replace(bundle.manifest, model="auto"))
    prior = structs.replace(prior, rule=auto.rule)
    manifest = describe("auto", dataset, prior, auto.sampler.inputs, {"bears_faults": True})
    return traced_bundle(manifest, auto.forecast)


def fit_auto(dataset: Dataset, limit_um: float, settings: Settings, design: Design) -> Auto | None:
    """None if no signal earns a say."""
    if not (signals := signal_columns(dataset)):
        return None
    conditions = conditions_alone(dataset)
    clock = fit_clock(conditions, limit_um)
    sampler = Sampler.fit(dataset, signals, conditions, clock.ends_s)
    folds = list(held_out_clocks(conditions, clock))
    count_s = choose_count_s(dataset.lives, limit_um, settings)
    life_left: Target = LifeLeft(limit_um)
    learners = {life_left: design.life_members, Wear(limit_um): design.wear_members}
    blends: dict[Target, tuple[Array, Reach]] = {}
    rule, trust = None, 0.0
    for target, its_learners in learners.items():
        samples = take_samples(sampler, target, clock.ends_s)
        if trials := try_members(its_learners, target, samples, folds, clock.ends_s):
            weights, its_trust = weigh(trials, target)
            trust = max(trust, its_trust)  # signals that tell of life tell of wear too
            weights = toward_clock(weights, trust)
            if target is life_left:
                saving = CLEAR_SAVING + trust * (design.least_saving - CLEAR_SAVING)
                said = trials.forecasts(weights)
                rule = choose_rule(count_s, said, limit_um, settings.overrun_cost, saving)
            if weights[1:].any():
                blends[target] = weights, Reach.fit(trials, weights, target)
    if not blends:
        return None
    panels = _fit_panels(sampler, clock, learners, blends)
    # The same features are found again among fewer columns, and a plant need supply only those.
    read = {column for panel in panels for _, member in panel.members for column in member.columns}
    if not read:
        return None
    if not clock.slopes.size:
        conditions = clocks.with_columns(conditions, [])
        clock = fit_clock(conditions, limit_um)
    sampler = Sampler.fit(
        dataset, [signals[each] for each in sorted(read)], conditions, clock.ends_s
    )
    panels = _fit_panels(sampler, clock, learners, blends)
    return Auto(clock, sampler, panels, rule or ChangeRule(count_s))


def _fit_panels(
    sampler: Sampler,
    clock: Clock,
    learners: Mapping[Target, tuple[Learner, ...]],
    blends: Mapping[Target, tuple[Array, Reach]],
) -> list[_Panel]:
    panels = []
    for target, (weights, reach) in blends.items():
        known = examples_of(
            take_samples(sampler, target, clock.ends_s), target, clock, clock.ends_s
        )
        weighed = zip(weights[1:].tolist(), learners[target], strict=True)
        members = [(weight, learn(known)) for weight, learn in weighed if weight]
        panels.append(_Panel(target, float(weights[0]), members, reach))
    return panels
