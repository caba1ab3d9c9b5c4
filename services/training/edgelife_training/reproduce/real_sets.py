"""Every public data set that has lives, as the default model is measured on it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from edgelife.dataset import Dataset, Description, Life
from edgelife.tables import read_table
from edgelife_training.importing.labels import rows_by_life
from edgelife_training.importing.nasa import import_nasa
from edgelife_training.importing.phm2010 import import_phm2010
from edgelife_training.importing.table import import_table
from edgelife_training.importing.vicomtech import import_vicomtech

_PART_S = 10.6
"""How long the production lathe's parting tool cuts in one part."""
_CYCLE_S = 60.0
"""Nominal, since the end mills' lives are given only in cycles."""


def _limited(dataset: Dataset, limit_um: float) -> Dataset:
    return replace(dataset, about=structs.replace(dataset.about, limit_um=limit_um))


def _matwi(data: Path) -> Dataset:
    path, conditions = data / "lives/matwi_wear.csv", ("vc", "fz", "ap", "ck45")
    return import_table(path, life="life", age="age_s", wear=["wear_um"], conditions=conditions)


def _parting_tool(data: Path) -> Dataset:
    return import_table(
        data / "production/tool54.csv.gz", life="life", age="age_s", failed="failed"
    )


def _parts_log(data: Path) -> Dataset:
    table = read_table(data / "production/parts.csv.gz")
    failed, jobs = table.numbers("failed") == 1, table.texts("part")
    lives = (
        Life.timed(
            name, _PART_S * len(rows), failed=failed[rows].any(), context={"job": jobs[rows[0]]}
        )
        for name, rows in rows_by_life(table, "case_tool_54").items()
    )
    return Dataset(Description(columns=()), tuple(lives))


def _end_mills(data: Path) -> Dataset:
    table = read_table(data / "lives/end_mill_lives.csv")
    names = ("MillingToolType", "ADOC", "RDOC", "ToolHolderLength")
    settings = np.array([table.numbers(name) for name in names], np.float32).T
    cycles = table.numbers("CycleToFailure") + 1
    lives = []
    for name, rows in rows_by_life(table, "ToolIndex").items():
        life = Life.timed(name, _CYCLE_S * cycles[rows].max(), len(names), failed=True)
        life.values[:] = settings[rows[0]]
        lives.append(life)
    return Dataset(Description(columns=names, conditions=names), tuple(lives))


REAL_SETS: dict[str, Callable[[Path], Dataset]] = {
    "Turning": lambda data: _limited(import_vicomtech(data / "turning"), 250),
    "PHM 2010": lambda data: _limited(import_phm2010(data / "phm2010"), 150),
    "NASA milling": lambda data: _limited(import_nasa(data / "nasa_mill"), 450),
    "MATWI": lambda data: _limited(_matwi(data), 150),
    "Parting tool": _parting_tool,
    "Parting tool, log of parts": _parts_log,
    "End mills": _end_mills,
}
"""Each is given the folder of the public data sets."""
