"""Tries every member on held-out lives, refits those that earn a say, and packs the blend."""

from dataclasses import dataclass, replace

from msgspec import structs

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset
from edgelife.prior import ChangeRule
from edgelife_training import clock as clocks
from edgelife_training.auto import regressions
from edgelife_training.auto.blend import Reach, toward_clock, weigh
from edgelife_training.auto.examples import Sample, examples_of, facts_of, take_samples
from edgelife_training.auto.facts import Learner, Member
from edgelife_training.auto.path import PathFilter, path_by_contrasts, path_from_own_start
from edgelife_training.auto.sampling import Sampler, signal_columns
from edgelife_training.auto.targets import LifeLeft, Quantity, WearShare
from edgelife_training.auto.trials import try_members
from edgelife_training.auto.wear_signs import Signs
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
        PathFilter.fit,
        path_from_own_start,
        path_by_contrasts,
    )
    wear_members: tuple[Learner, ...] = (
        regressions.CONSENSUS,
        regressions.LOAD,
        regressions.LOG_LOAD,
        regressions.PACE,
    )
    least_saving: float = 0.2
    """The share of the count's cost that trusted signals must promise to save, to be followed."""
    margin: float = 1.5
    """How far a signal is believed beyond the range that it had in training, in such ranges."""


@dataclass(frozen=True, eq=False)
class _Blend:
    """What held-out lives decided about one target."""

    target: Quantity
    learners: tuple[Learner, ...]
    weights: Array
    """The clock's, then each learner's."""
    reach: Reach
    samples: list[Sample]


@dataclass(frozen=True, eq=False)
class _Panel:
    blend: _Blend
    members: list[tuple[float, Member]]
    """Those that have a say, with their weights."""

    def forecast(self, clock: Clock, cuts: Cuts, signs: Signs) -> dict[str, Array]:
        facts = facts_of(cuts, signs, self.blend.target, clock)
        value = facts.clock * float(self.blend.weights[0])
        for weight, member in self.members:
            value = value + member(facts) * weight
        return self.blend.target.outputs(value, *self.blend.reach(value), clock.life_s(cuts))


@dataclass(frozen=True, eq=False)
class Auto:
    clock: Clock
    sampler: Sampler
    panels: list[_Panel]
    rule: ChangeRule

    def forecast(self, cuts: Cuts) -> dict[str, Array]:
        """Whatever the signals tell nothing of is left to the clock."""
        outputs, signs = self.clock.forecast(cuts), self.sampler.signs(cuts)
        for panel in self.panels:
            outputs |= panel.forecast(self.clock, cuts, signs)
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
    clock = fit_clock(conditions_alone(dataset), limit_um)
    sampler = Sampler.fit(dataset, signals, clock, design.margin)
    blends, rule = _try_on_held_out_lives(sampler, clock, settings, design)
    panels = [_fit_panel(blend, blend.samples, clock) for blend in blends]
    read = {column for panel in panels for _, member in panel.members for column in member.columns}
    if not read:
        return None

    # The same features are found again among fewer columns, and a plant need supply only those.
    if not clock.slopes.size:
        clock = fit_clock(clocks.with_columns(clock.fitted_to, []), limit_um)
    sampler = Sampler.fit(dataset, [signals[each] for each in sorted(read)], clock, design.margin)
    panels = [_fit_panel(x, take_samples(sampler, x.target, clock.ends_s), clock) for x in blends]
    return Auto(clock, sampler, panels, rule)


def _try_on_held_out_lives(
    sampler: Sampler, clock: Clock, settings: Settings, design: Design
) -> tuple[list[_Blend], ChangeRule]:
    """A blend for each target that the signals tell of, and the rule for changing edges."""
    limit_um, folds = clock.prior.limit_um, list(held_out_clocks(clock))
    rule = ChangeRule(choose_count_s(clock.fitted_to.lives, limit_um, settings))
    life_left: Quantity = LifeLeft(limit_um)
    blends, trust = [], 0.0
    for target, learners in (
        (life_left, design.life_members),
        (WearShare(limit_um), design.wear_members),
    ):
        samples = take_samples(sampler, target, clock.ends_s)
        if not (trials := try_members(learners, target, samples, folds, clock.ends_s)):
            continue
        weights, its_trust = weigh(trials, target)
        trust = max(trust, its_trust)  # signals that tell of life tell of wear too
        weights = toward_clock(weights, trust)
        if target is life_left:
            saving = CLEAR_SAVING + trust * (design.least_saving - CLEAR_SAVING)
            said = trials.forecasts(weights)
            rule = choose_rule(rule.count_s, said, limit_um, settings.overrun_cost, saving)
        if weights[1:].any():
            reach = Reach.fit(trials, weights, target)
            blends.append(_Blend(target, learners, weights, reach, samples))
    return blends, rule


def _fit_panel(blend: _Blend, samples: list[Sample], clock: Clock) -> _Panel:
    known = examples_of(samples, blend.target, clock, clock.ends_s)
    weighed = zip(blend.weights[1:].tolist(), blend.learners, strict=True)
    return _Panel(blend, [(weight, learn(known)) for weight, learn in weighed if weight])
