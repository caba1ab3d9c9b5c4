"""An evaluation's scores as rows of text, and as JSON."""

from collections.abc import Mapping

import msgspec

from edgelife_training.evaluation import Evaluation
from edgelife_training.models import DEFAULT_MODEL
from edgelife_training.report.conclusion import Conclusion
from edgelife_training.scores import ALPHA, Scores, score_estimates

# The words, the part of `Scores`, the field, and its format.
_MEASURES = (
    ("Remaining life, MAE (s)", "rul", "mae_s", ".1f"),
    ("Remaining life, RMSE (s)", "rul", "rmse_s", ".1f"),
    ("Remaining life, MAPE", "rul", "mape", ".0%"),
    ("Late life, RMSE (s)", "rul", "late_rmse_s", ".1f"),
    (f"Alpha-lambda (within {ALPHA:.0%})", "rul", "alpha_lambda", ".0%"),
    ("Prognostic horizon (s)", "rul", "horizon_s", ".0f"),
    ("90% interval, coverage", "rul", "coverage", ".0%"),
    ("90% interval, last third", "rul", "last_third_coverage", ".0%"),
    ("90% interval, width (s)", "rul", "width_s", ".0f"),
    ("Wear, MAE (µm)", "wear", "mae_um", ".1f"),
    ("Wear, RMSE (µm)", "wear", "rmse_um", ".1f"),
    ("Wear, MAPE", "wear", "mape", ".0%"),
    ("Remaining-wear fraction, RMSE", "wear", "fraction_rmse", ".2f"),
    ("Life used at the change", "change_now", "life_used", ".0%"),
    ("Edges run past the limit", "change_now", "overruns", "d"),
    ("Cost, in edges an hour", "change_now", "cost_per_hour", ".3g"),
)


def evaluation_rows(evaluation: Evaluation) -> list[list[str]]:
    columns = {name: result.scores for name, result in evaluation.models.items()}
    if evaluation.shuffled:
        columns[f"{DEFAULT_MODEL}, shuffled"] = evaluation.shuffled
    if evaluation.fixed_interval:
        columns["fixed interval"] = Scores(None, None, evaluation.fixed_interval)
    return score_rows(columns)


def score_rows(columns: Mapping[str, Scores]) -> list[list[str]]:
    """A heading, then a row for each measure that any column has."""
    rows = [["", *columns]]
    for words, part, field, form in _MEASURES:
        values = [getattr(getattr(scores, part), field, None) for scores in columns.values()]
        cells = ["" if value is None else format(value, form) for value in values]
        if any(cells):
            rows.append([words, *cells])
    return rows


def as_json(evaluation: Evaluation, conclusion: Conclusion, late_s: float | None) -> str:
    models = {
        name: msgspec.structs.asdict(result.scores)
        | {
            "by_life": {
                each.life.name: score_estimates(
                    [each], evaluation.limit_um, late_s, evaluation.overrun_cost
                )
                for each in result.estimates
            }
        }
        for name, result in evaluation.models.items()
    }
    document = {
        "limit_um": evaluation.limit_um,
        "folds": evaluation.folds,
        "models": models,
        "fixed_interval": evaluation.fixed_interval,
        "overrun_cost": evaluation.overrun_cost,
        "shuffled": evaluation.shuffled,
        "sensors": conclusion,
    }
    return msgspec.json.encode(document).decode()
