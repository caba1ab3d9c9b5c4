"""An evaluation as one HTML file that needs no network: scores, curves and feature ranks."""

import io
from base64 import b64encode
from collections import Counter
from importlib.resources import files
from math import ceil, inf
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife_training.evaluation import Evaluation
from edgelife_training.labels import labels, true_rul_s
from edgelife_training.models import BASELINE_MODEL
from edgelife_training.report.conclusion import conclude
from edgelife_training.report.summary import evaluation_rows
from edgelife_training.selection import RUNS, rank_columns, sound_columns
from edgelife_training.settings import Target
from edgelife_training.streaming import LifeEstimates

_MARK = b'<meta name="generator" content="edgelife evaluate">'
_MOST_PLOTS = 24
_MOST_POINTS = 500
_MOST_RANKS = 15
_ACROSS = 3

_Estimates = dict[str, LifeEstimates]
"""Of one life, by model."""


def check_target(path: Path) -> None:
    """An earlier report may be replaced; nothing else may."""
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}; choose another --report")
    if path.is_file():
        with path.open("rb") as file:
            if _MARK in file.read(500):
                return
    if path.exists():
        raise UserError(f"{path} exists and is not an evaluation report; choose another --report")


def write_report(path: Path, title: str, dataset: Dataset, evaluation: Evaluation) -> None:
    limit_um, models = evaluation.limit_um or inf, evaluation.models
    lives = [
        dict(zip(models, estimates, strict=True))
        for estimates in zip(*(result.estimates for result in models.values()), strict=True)
    ]
    ended = [each for each in lives if each[BASELINE_MODEL].life.end_s(limit_um)]
    measured = [
        each for each in lives if evaluation.limit_um and each[BASELINE_MODEL].life.measured.any()
    ]
    target: Target = "rul" if len(ended) > 1 else "wear"
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=title,
        dataset=dataset,
        evaluation=evaluation,
        conclusion=conclude(evaluation, dataset).sentence,
        rows=evaluation_rows(evaluation),
        rul_plots=_plots(ended, limit_um, "rul"),
        wear_plots=_plots(measured, limit_um, "wear"),
        most_plots=_MOST_PLOTS,
        target=target,
        ranks=_ranks(dataset, limit_um, target),
        runs=RUNS,
        chosen={
            name: Counter(column for fold in result.columns for column in fold)
            for name, result in models.items()
            if name != BASELINE_MODEL and any(result.columns)
        },
    )
    try:
        path.write_text(page, "utf-8")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; choose another --report") from None


def _ranks(dataset: Dataset, limit_um: float, target: Target) -> list[tuple[str, int]]:
    labelled = sum(np.isfinite(labels(life, limit_um, target)).any() for life in dataset.lives)
    if labelled < 2 or not sound_columns(dataset):
        return []
    ranking = rank_columns(dataset, limit_um, target, 0)
    return list(zip(ranking.columns, ranking.rank_sums, strict=True))[:_MOST_RANKS]


def _plots(lives: list[_Estimates], limit_um: float, target: Target) -> str:
    """A plot for each life, as an SVG in base 64; empty if there is nothing to plot."""
    if not lives:
        return ""
    lives = lives[:_MOST_PLOTS]
    down = ceil(len(lives) / _ACROSS)
    figure = Figure(figsize=(11, 2.5 * down + 0.7), layout="constrained")
    for number, estimates in enumerate(lives, 1):
        axes = figure.add_subplot(down, _ACROSS, number)
        _plot_life(axes, estimates, limit_um, target)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_ylim(bottom=0)
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=6, frameon=False)
    figure.supxlabel("cutting time (s)", size="medium")
    figure.supylabel("remaining life (s)" if target == "rul" else "flank wear (µm)", size="medium")
    figure.savefig(svg := io.BytesIO(), format="svg")
    return b64encode(svg.getvalue()).decode()


def _plot_life(axes: Axes, estimates: _Estimates, limit_um: float, target: Target) -> None:
    life = estimates[BASELINE_MODEL].life
    axes.set_title(f"life {life.name}", loc="left", size="medium", parse_math=False)
    truth_s = true_rul_s(life, limit_um)
    rows = np.flatnonzero(np.isfinite(truth_s if target == "rul" else life.age_s))
    rows = rows[:: len(rows) // _MOST_POINTS + 1]
    age_s = life.age_s[rows]
    if target == "rul":
        axes.plot(age_s, truth_s[rows], "k--", linewidth=1, label="true", zorder=3)
    else:
        readings = life.age_s[life.measured], life.wear_um[life.measured]
        axes.plot(*readings, "k.", markersize=4, label="measured", zorder=3)
        axes.axhline(limit_um, color="k", linestyle=":", linewidth=1, label="limit")
    for number, (name, each) in enumerate(estimates.items()):
        colour = "grey" if name == BASELINE_MODEL else f"C{number - 1}"
        likely = each.rul_s if target == "rul" else each.wear_um
        axes.plot(age_s, likely[rows], color=colour, linewidth=1.3, label=name)
        if target == "rul" and number == 1:
            band = each.rul_low_s[rows], each.rul_high_s[rows]
            axes.fill_between(
                age_s, *band, color=colour, alpha=0.15, lw=0, label="its 90% interval"
            )
