"""Chooses the design of the default model on all data sets but one, and scores it on that one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import ExtraTreesRegressor

from edgelife.dataset import Dataset, Life
from edgelife.prior import CUSTOMARY_LIMIT_UM
from edgelife_training import clock
from edgelife_training.auto.facts import Examples, Facts
from edgelife_training.auto.feature_selection import Selection
from edgelife_training.auto.path import path_by_contrasts
from edgelife_training.auto.regressions import Recipe
from edgelife_training.auto.training import Auto, Design, fit_auto
from edgelife_training.change_rule import Forecasts
from edgelife_training.evaluation import evaluate, has_signals, splits
from edgelife_training.reproduce.page import TextRows
from edgelife_training.reproduce.real_sets import REAL_SETS
from edgelife_training.reproduce.trials import Bench
from edgelife_training.scores import score_estimates
from edgelife_training.settings import Settings
from edgelife_training.streaming import LifeEstimates, stream
from edgelife_training.survival import Array
from edgelife_training.tracing import Cuts


@dataclass(frozen=True, eq=False)
class _ExtraTrees:
    """A member that was tried. It has no graph, and to ship it would take scikit-learn."""

    selection: Selection
    trees: ExtraTreesRegressor
    columns: frozenset[int]

    @classmethod
    def fit(cls, examples: Examples) -> "_ExtraTrees":
        signs, weight = examples.facts.signs, examples.weight / examples.weight.sum()
        width, features = signs.level.shape[1], cls._features(examples.facts)
        selection = Selection.fit(features, examples.target, weight, 2, rivals=2 * width)
        trees = ExtraTreesRegressor(20, min_samples_leaf=3, max_features=0.5, random_state=0)
        trees.fit(selection(features), examples.target[:, 0], weight[:, 0])
        return cls(selection, trees, frozenset((selection.chosen[:-1] % width).tolist()))

    def __call__(self, facts: Facts) -> Array:
        return np.asarray(self.trees.predict(self.selection(self._features(facts))))[:, None]

    @staticmethod
    def _features(facts: Facts) -> Array:
        return np.hstack([facts.signs.log_level, facts.signs.log_rise, facts.clock])


_SHIPPED = Design()
DESIGNS = {
    "as shipped": _SHIPPED,
    "no path filter": replace(
        _SHIPPED, life_members=tuple(x for x in _SHIPPED.life_members if isinstance(x, Recipe))
    ),
    "no contrasts": replace(
        _SHIPPED, life_members=tuple(x for x in _SHIPPED.life_members if x is not path_by_contrasts)
    ),
    "with extra trees": replace(
        _SHIPPED,
        life_members=(*_SHIPPED.life_members, _ExtraTrees.fit),
        wear_members=(*_SHIPPED.wear_members, _ExtraTrees.fit),
    ),
    "signals bounded closely": replace(_SHIPPED, margin=0.25),
    "any saving is enough": replace(_SHIPPED, least_saving=0),
    "only half the cost is enough": replace(_SHIPPED, least_saving=0.5),
}


def tables(bench: Bench) -> Iterator[tuple[str, TextRows]]:
    read = {name: make(bench.data) for name, make in REAL_SETS.items()}
    sets = {name: dataset for name, dataset in read.items() if has_signals(dataset)}
    ratios = np.array(Parallel(bench.jobs)(map(delayed(_ratios), sets.values())))
    # (sets, designs): the geometric mean of the cost and the errors, each over its rival's.
    scores = np.exp(np.nanmean(np.log(ratios), axis=2))
    rows = [["Design", *sets]]
    rows += [[name, *(f"{x:.3f}" for x in scores[:, n])] for n, name in enumerate(DESIGNS)]
    chosen = [int(np.delete(np.log(scores), out, 0).sum(0).argmin()) for out in range(len(sets))]
    rows.append(["**Chosen on the other sets**", *(list(DESIGNS)[each] for each in chosen)])
    rows.append(["**Its score**", *(f"{scores[n, each]:.3f}" for n, each in enumerate(chosen))])
    rows.append(["**Its cost**", *(f"{ratios[n, each, 0]:.2f}" for n, each in enumerate(chosen))])
    yield "defaults", rows


def _ratios(dataset: Dataset) -> list[list[float]]:
    """For each design: cost over the fixed interval's, and both errors over the clock's."""
    limit_um = dataset.about.limit_um or CUSTOMARY_LIMIT_UM
    folds = splits(dataset, limit_um)
    rivals = evaluate(dataset, limit_um, [], Settings(), folds)
    by_clock, fixed = rivals.models["clock"].scores, rivals.fixed_interval
    ratios = []
    for design in DESIGNS.values():
        estimates = []
        for split in folds:
            if auto := fit_auto(split.training, limit_um, Settings(), design):
                estimates += [_estimates(auto, dataset, life) for life in split.held_out.lives]
            else:
                estimates += stream(clock.train(split.training, limit_um), split.held_out)
        ours = score_estimates(estimates, limit_um)
        assert ours.change_now and fixed and ours.rul and by_clock.rul  # noqa: PT018
        wear = ours.wear.rmse_um / by_clock.wear.rmse_um if ours.wear and by_clock.wear else np.nan
        cost = ours.change_now.cost_per_hour / fixed.cost_per_hour
        ratios.append([cost, ours.rul.rmse_s / by_clock.rul.rmse_s, wear])
    return ratios


def _estimates(auto: Auto, dataset: Dataset, life: Life) -> LifeEstimates:
    """The model's own forecasts, unfiltered, since a design need have no graph to serve."""
    inputs = auto.sampler.inputs
    values = life.values[:, [dataset.about.columns.index(name) for name in inputs.columns]]
    outputs = auto.forecast(Cuts.of(inputs, inputs.feed_life(values, life.age_s)))
    said = {name: column[:, 0] for name, column in outputs.items()}
    change_s = auto.rule.count_s
    if auto.rule.lead:
        change_s = Forecasts(life.age_s, said["rul_s"]).change_s(np.array([auto.rule.lead]))[0]
    left_s = said["rul_s"], said["rul_low_s"], said["rul_high_s"]
    return LifeEstimates(life, said.get("wear_um", life.age_s * np.nan), *left_s, change_s)
