"""Trains on some lives and streams the others, until every life has been held out once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife.inputs import RowInputs
from edgelife_training.labels import deal
from edgelife_training.models import BASELINE_MODEL, train_model
from edgelife_training.scores import (
    ChangeScores,
    Scores,
    best_fixed_interval_s,
    change_scores,
    score_estimates,
)
from edgelife_training.settings import Settings
from edgelife_training.streaming import LifeEstimates, stream

log = logging.getLogger(__name__)

_MOST_LEFT_OUT_SINGLY = 20
_GROUPED_FOLDS = 5


@dataclass(frozen=True)
class Split:
    training: Dataset
    held_out: Dataset


@dataclass(frozen=True)
class Result:
    scores: Scores
    estimates: list[LifeEstimates]
    """In the data set's order."""
    columns: list[tuple[str, ...]]
    """Those that the model chose in each fold."""


@dataclass(frozen=True)
class Evaluation:
    limit_um: float
    folds: int
    models: dict[str, Result]
    """The no-sensor baseline comes first."""
    fixed_interval: ChangeScores | None


def hold_out(dataset: Dataset, lives: Sequence[Life]) -> Split:
    rest = (life for life in dataset.lives if life not in lives)
    return Split(dataset.with_lives(rest), dataset.with_lives(lives))


def splits(dataset: Dataset, limit_um: float, folds: int | None = None) -> list[Split]:
    """One life at a time, or in groups if there are many. A life with no truth only trains."""
    scorable = [life for life in dataset.lives if life.end_s(limit_um) or life.measured.any()]
    if len(dataset.lives) < 2 or not scorable:
        raise UserError(
            "an evaluation needs 2 lives, and at least one that failed or has measured wear; "
            "import more lives, with --wear or --failed"
        )
    folds = folds or (len(scorable) if len(scorable) <= _MOST_LEFT_OUT_SINGLY else _GROUPED_FOLDS)
    return [hold_out(dataset, group) for group in deal(scorable, folds, seed=0)]


def evaluate(
    dataset: Dataset,
    limit_um: float,
    models: Sequence[str],
    settings: Settings,
    folds: Sequence[Split],
    *,
    inspections: bool = False,
    late_s: float | None = None,
) -> Evaluation:
    names = list(dict.fromkeys([BASELINE_MODEL, *models]))
    estimates: dict[str, list[LifeEstimates]] = {name: [] for name in names}
    columns: dict[str, list[tuple[str, ...]]] = {name: [] for name in names}
    fixed_changes: list[tuple[Life, float]] = []
    for number, split in enumerate(folds, 1):
        log.info("fold %d of %d", number, len(folds))
        interval_s = best_fixed_interval_s(split.training.lives, limit_um)
        fixed_changes += [(life, interval_s) for life in split.held_out.lives]
        for name in names:
            bundle = train_model(name, split.training, limit_um, settings)
            estimates[name] += stream(bundle, split.held_out, inspections)
            inputs = bundle.manifest.inputs
            columns[name].append(inputs.columns if isinstance(inputs, RowInputs) else ())
    place = {life: index for index, life in enumerate(dataset.lives)}
    results = {
        name: Result(
            score_estimates(estimates[name], limit_um, late_s),
            sorted(estimates[name], key=lambda each: place[each.life]),
            columns[name],
        )
        for name in names
    }
    return Evaluation(limit_um, len(folds), results, change_scores(fixed_changes, limit_um))
