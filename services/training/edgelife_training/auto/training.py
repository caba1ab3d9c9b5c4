"""Tries every member on held-out lives, refits those that earn a say, and packs the blend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from edgelife.bundle import Bundle
from edgelife.columns import belongs_to
from edgelife.dataset import Dataset, Life
from edgelife.inputs import MAX_REMEMBERED
from edgelife_training import clock as clocks
from edgelife_training.auto.blend import Blend, Trial, fit_blend
from edgelife_training.auto.lessons import Lesson, examples, facts, prepare_lessons
from edgelife_training.auto.members import Member, fit_member
from edgelife_training.auto.signs import Signs, fit_scale
from edgelife_training.auto.targets import LifeLeft, Target, Wear
from edgelife_training.clock import Clock, fit_clock, fit_prior, row_inputs, with_columns
from edgelife_training.sealing import describe
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts, traced_bundle

_MOST_FOLDS = 16
_MOST_STEPS = 32
_STEPS_SHARE = 0.03
"""Signs are averaged over this share of a typical life."""


@dataclass(frozen=True, eq=False)
class _Panel:
    """The members that have a say on one target."""

    target: Target
    blend: Blend
    members: list[tuple[float, Member]]

    def forecast(self, clock: Clock, cuts: Cuts, signs: Signs) -> dict[str, Array]:
        known = facts(cuts, signs, self.target, clock)
        value = known.clock * float(self.blend.weights[0])
        for weight, member in self.members:
            value = value + member(known) * weight
        return self.target.outputs(value, *self.blend.reach(value), clock.life_s(cuts))


def train(dataset: Dataset, limit_um: float, settings: object = None) -> Bundle:
    """`auto` has no settings. With one life, or no signal that varies, it is the clock."""
    prior = fit_prior(dataset, limit_um)
    usable = with_columns(dataset, _usable_columns(dataset))
    if not usable.about.columns:
        return _clock_alone(dataset, limit_um)
    clock, steps = fit_clock(usable, limit_um), _steps(usable.lives)
    blends = _try_on_held_out_lives(usable, clock, steps)
    panels = _fit_panels(usable, clock, steps, blends)
    read = {column for panel in panels for _, member in panel.members for column in member.columns}
    if not read:
        return _clock_alone(dataset, limit_um)

    # The same features are found again among fewer columns, and a plant need supply only those.
    if clock.slopes.size:
        read.update(clock.conditions.columns.tolist())
    used = with_columns(usable, sorted(read))
    steps = min(steps, MAX_REMEMBERED // len(read))
    clock, scale = fit_clock(used, limit_um), fit_scale(used)
    panels = _fit_panels(used, clock, steps, blends)

    def forecast(cuts: Cuts) -> dict[str, Array]:
        signs = Signs.read(cuts, scale, steps)
        outputs: dict[str, Array] = {}
        for panel in panels:
            outputs |= panel.forecast(clock, cuts, signs)
        return outputs

    manifest = describe("auto", dataset, prior, row_inputs(used, steps))
    return traced_bundle(manifest, forecast, used.lives[0])


def _clock_alone(dataset: Dataset, limit_um: float) -> Bundle:
    bundle = clocks.train(dataset, limit_um)
    return replace(bundle, manifest=structs.replace(bundle.manifest, model="auto"))


def _usable_columns(dataset: Dataset) -> list[int]:
    """Those that vary, are mostly filled in, and come from no channel that clips."""
    about = dataset.about
    rows = np.concatenate([life.values for life in dataset.lives])
    usable = (np.isfinite(rows).mean(0) > 0.5) & (np.fmax.reduce(rows) > np.fmin.reduce(rows))
    return [
        int(column)
        for column in np.flatnonzero(usable)
        if not any(belongs_to(about.columns[column], channel) for channel in about.clipped)
    ]


def _steps(lives: Sequence[Life]) -> int:
    typical_rows = np.median([len(life.age_s) for life in lives])
    return int(np.clip(round(_STEPS_SHARE * typical_rows), 1, _MOST_STEPS))


def _try_on_held_out_lives(dataset: Dataset, clock: Clock, steps: int) -> dict[Target, Blend]:
    """The clock and the choice of features are redone in each fold, or they would flatter."""
    limit_um = clock.prior.limit_um
    targets: list[Target] = [LifeLeft(limit_um), Wear(limit_um)]
    lessons = {target: prepare_lessons(dataset, clock, steps, target) for target in targets}
    trials: dict[Target, list[Trial]] = {target: [] for target in targets}
    # Dealing the lives out by length gives every fold short and long ones, in any order of import.
    by_length = [dataset.lives[number] for number in np.argsort(clock.ends_s, kind="stable")]
    for fold in range(min(_MOST_FOLDS, len(by_length))):
        held_out = by_length[fold::_MOST_FOLDS]
        others = [life for life in dataset.lives if life not in held_out]
        if not any(life.age_s[-1] > 0 for life in others):
            continue
        their_clock = fit_clock(dataset.with_lives(others), limit_um)
        ends_s = dict(zip(others, their_clock.ends_s.tolist(), strict=True))
        for target, all_lessons in lessons.items():
            taught = [
                replace(lesson, end_s=ends_s[lesson.life])
                for lesson in all_lessons
                if lesson.life in ends_s
            ]
            tested = [lesson for lesson in all_lessons if lesson.life in held_out]
            trials[target] += _trials(target, their_clock, taught, tested)
    return {
        target: fit_blend(its_trials, target) for target, its_trials in trials.items() if its_trials
    }


def _trials(
    target: Target, clock: Clock, taught: Sequence[Lesson], tested: Sequence[Lesson]
) -> list[Trial]:
    if not taught or not tested:
        return []
    known = examples(taught, target, clock)
    members = [fit_member(recipe, known) for recipe in target.recipes]
    new = examples(tested, target, clock)
    answers = [new.facts.clock, *(member(new.facts) for member in members)]
    return [Trial(np.concatenate(answers, axis=1), new.target, new.weight, new.stretch)]


def _fit_panels(
    dataset: Dataset, clock: Clock, steps: int, blends: dict[Target, Blend]
) -> list[_Panel]:
    panels = []
    for target, blend in blends.items():
        known = examples(prepare_lessons(dataset, clock, steps, target), target, clock)
        members = [
            (weight, fit_member(recipe, known))
            for weight, recipe in zip(blend.weights[1:].tolist(), target.recipes, strict=True)
            if weight
        ]
        panels.append(_Panel(target, blend, members))
    return panels
