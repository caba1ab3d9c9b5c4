"""A report's tables as CSV. Times are the plant's, with their offset from UTC."""

from collections.abc import Sequence
from typing import Literal

import polars as pl
import polars.selectors as cs

from edgelife.spreadsheets import FORMULA_START
from edgelife_history.reporting.figures import REASONS, Report, TypeFigures

Sheet = Literal["changes", "due", "types"]

_DUE = (
    *("machine", "tool", "edge", "earliest", "likely"),
    *("rul_s", "rul_low_s", "rul_high_s", "parts", "method"),
)
_TYPES = (
    *("type", *REASONS, "median_cut_s", "judged", "unchecked", "life_used"),
    *("edgelife_life_used", "edgelife_overruns", "edgelife_cost_per_hour"),
    *("fixed_life_used", "fixed_overruns", "fixed_cost_per_hour"),
    *("fixed_interval_s", "saving", "winner"),
)
OPENINGS = ("changed,machine,tool,", ",".join(_DUE), ",".join(_TYPES[:4]))


def as_csv(report: Report, sheet: Sheet) -> str:
    table = {"changes": _changes, "due": _due, "types": _types}[sheet](report)
    inert = cs.string().str.replace(FORMULA_START, "'${0}")
    return table.with_columns(inert).write_csv(
        datetime_format="%Y-%m-%dT%H:%M:%S%:z", float_precision=3
    )


def _changes(report: Report) -> pl.DataFrame:
    return report.changes.select(
        *("changed", "machine", "tool", "type", pl.col("id").alias("edge"), "reason", "known_age"),
        *("cut_s", "advised_s", pl.col("wears_um").list.last().alias("wear_um")),
        *("life_s", "life_used"),
    )


def _due(report: Report) -> pl.DataFrame:
    rows = []
    for estimate, *moments in report.due:
        times = (
            each.astimezone(report.plant.timezone).isoformat("T", "seconds") for each in moments
        )
        left, edge = estimate.rul_s, estimate.edge
        left_s = (left.likely, left.low, left.high) if left else (None,) * 3
        parts = estimate.parts and estimate.parts.likely
        rows.append((estimate.machine, edge.tool, edge.id, *times, *left_s, parts, estimate.method))
    return pl.DataFrame(rows, _DUE, orient="row", infer_schema_length=None)


def _types(report: Report) -> pl.DataFrame:
    rows = list(map(_type_row, report.types))
    return pl.DataFrame(rows, _TYPES, orient="row", infer_schema_length=None)


def _type_row(figures: TypeFigures) -> tuple[object, ...]:
    tested: Sequence[object]
    if test := figures.back_test:
        tested = [*test.advice, *test.fixed, test.interval_s, test.saving, test.winner]
    else:
        tested = [*[None] * 8, "too little known"]
    lives = figures.median_cut_s, figures.judged, figures.unchecked, figures.life_used
    return figures.type, *figures.changes.values(), *lives, *tested
