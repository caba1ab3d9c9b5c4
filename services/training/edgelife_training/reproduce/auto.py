"""The default model beside the clock on all three sets, for docs/auto.md."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from edgelife.dataset import Dataset, Life
from edgelife.tooling.fixed_interval import Cost
from edgelife_training.clock import with_columns
from edgelife_training.evaluation import Evaluation, Split, evaluate, hold_out, splits
from edgelife_training.importing.nasa import import_nasa
from edgelife_training.importing.phm2010 import import_phm2010
from edgelife_training.importing.vicomtech import import_vicomtech
from edgelife_training.models import train_model
from edgelife_training.reproduce.milling import CAST_IRON, NASA_LIMIT_UM, PHM_LIMIT_UM, wear_scores
from edgelife_training.reproduce.page import Table
from edgelife_training.reproduce.trials import Bench
from edgelife_training.reproduce.turning import LATE_S, LIMIT_UM, draw_test_tools
from edgelife_training.scores import RulScores, Scores, score_estimates
from edgelife_training.settings import Settings
from edgelife_training.streaming import LifeEstimates, stream

_MODELS = ("clock", "auto")
_CONTROL_SIGNALS = ("TV", "CV", "CON")
_INSPECTED_AT = np.array([1 / 3, 2 / 3, 1])
"""Shares of the life that the clock expects of a new edge."""
_LIFE_HEADING = ["Coverage", "In the last third", "Width (s)"]


def tables(bench: Bench) -> Iterator[tuple[str, Table]]:
    turning = import_vicomtech(bench.data / "turning")
    yield "turning", _turning(turning)
    yield "turning-splits", _random_splits(turning)
    yield "phm", _phm(import_phm2010(bench.data / "phm2010"))
    yield "nasa", _nasa(import_nasa(bench.data / "nasa_mill"))


def _evaluate(
    dataset: Dataset, limit_um: float, folds: Sequence[Split] = (), inspections: bool = False
) -> Evaluation:
    folds = folds or splits(dataset, limit_um)
    return evaluate(
        dataset, limit_um, _MODELS, Settings(), folds, inspections=inspections, late_s=LATE_S
    )


def _turning(turning: Dataset) -> Table:
    own = [n for n, name in enumerate(turning.about.columns) if name.startswith(_CONTROL_SIGNALS)]
    plain, inspected = (_evaluate(turning, LIMIT_UM, inspections=told) for told in (False, True))
    results = {
        "`clock`": plain.models["clock"],
        "`auto`": plain.models["auto"],
        "`auto`, the control's signals alone": _evaluate(
            with_columns(turning, own), LIMIT_UM
        ).models["auto"],
        "`clock`, inspected": inspected.models["clock"],
        "`auto`, inspected": inspected.models["auto"],
    }
    rows = [["", "RMSE (s)", "Last 30 s", *_LIFE_HEADING, "Life used", "Overruns"]]
    rows.append(["Best fixed interval", *[""] * 5, *_changes(plain.fixed_interval)])
    for name, result in results.items():
        rul = _rul(result.scores)
        errors = f"{rul.rmse_s:.1f}", f"{rul.late_rmse_s:.1f}"
        rows.append([name, *errors, *_intervals(rul), *_changes(result.scores.change_now)])
    return rows


def _random_splits(turning: Dataset) -> Table:
    worn = turning.with_lives(life for life in turning.lives if life.end_s(LIMIT_UM))
    draws = draw_test_tools(worn)
    rows = [["Mean RMSE (s), trained on", *(f"`{model}`" for model in _MODELS)]]
    for name, dataset in {"6 worn tools": worn, "6 worn and 4 censored tools": turning}.items():
        errors_s = []
        for draw in draws:
            split = hold_out(dataset, [worn.lives[index] for index in draw])
            results = _evaluate(dataset, LIMIT_UM, [split]).models
            errors_s.append([_rul(results[model].scores).rmse_s for model in _MODELS])
        means_s = np.average(errors_s, axis=0, weights=list(draws.values()))
        rows.append([name, *(f"{mean_s:.1f}" for mean_s in means_s)])
    return rows


def _phm(phm: Dataset) -> Table:
    rows = [["Wear MAE (µm)", *(life.name for life in phm.lives), "Mean", *_LIFE_HEADING]]
    for model, result in _evaluate(phm, PHM_LIMIT_UM).models.items():
        errors_um = [wear_scores([each], PHM_LIMIT_UM).mae_um for each in result.estimates]
        cells = (f"{error_um:.1f}" for error_um in (*errors_um, np.mean(errors_um)))
        rows.append([f"`{model}`", *cells, *_intervals(_rul(result.scores))])
    return rows


def _nasa(nasa: Dataset) -> Table:
    results = _evaluate(nasa, NASA_LIMIT_UM).models
    estimates = {f"`{model}`": result.estimates for model, result in results.items()}
    for model in _MODELS:
        estimates[f"`{model}`, three inspections"] = [
            _thrice_inspected(model, nasa, each.life, each.life.age_s[0] + each.rul_s[0])
            for each in results["clock"].estimates
        ]
    material = nasa.about.columns.index("material")
    rows = [["", "Wear RMSE (mm)", "Cast iron", "Life RMSE (s)", *_LIFE_HEADING]]
    for name, cases in estimates.items():
        iron = [each for each in cases if each.life.values[0, material] == CAST_IRON]
        errors = (
            f"{wear_scores(some, NASA_LIMIT_UM).rmse_um / 1000:.4f}" for some in (cases, iron)
        )
        rul = _rul(score_estimates(cases, NASA_LIMIT_UM))
        rows.append([name, *errors, f"{rul.rmse_s:.0f}", *_intervals(rul)])
    return rows


def _thrice_inspected(model: str, nasa: Dataset, life: Life, expected_s: float) -> LifeEstimates:
    """Each inspection is the first measurement at or after its planned age."""
    measured = np.flatnonzero(life.measured)
    due = np.searchsorted(life.age_s[measured], _INSPECTED_AT * expected_s)
    told = np.isin(np.arange(len(life.age_s)), measured[due[due < len(measured)]])
    bundle = train_model(model, hold_out(nasa, [life]).training, NASA_LIMIT_UM)
    (said,) = stream(bundle, nasa.with_lives([replace(life, measured=told)]), inspections=True)
    return replace(said, life=life)


def _rul(scores: Scores) -> RulScores:
    assert scores.rul
    return scores.rul


def _intervals(rul: RulScores) -> list[str]:
    return [f"{rul.coverage:.0%}", f"{rul.last_third_coverage:.0%}", f"{rul.width_s:.0f}"]


def _changes(changes: Cost | None) -> list[str]:
    assert changes
    return [f"{changes.life_used:.0%}", str(changes.overruns)]
