"""What a model should have said at each row, and how lives are split to find out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from edgelife.columns import is_rise
from edgelife.dataset import Dataset, Life
from edgelife_training.settings import Target


def true_rul_s(life: Life, limit_um: float | None) -> NDArray[np.float64]:
    """NaN past the end of life, and throughout a life whose end was never seen."""
    end_s = life.end_s(limit_um)
    if end_s is None:
        return np.full(len(life.age_s), np.nan)
    return np.where(life.age_s <= end_s, end_s - life.age_s, np.nan)


def labels(life: Life, limit_um: float, target: Target) -> NDArray[np.float64]:
    return true_rul_s(life, limit_um) if target == "rul" else life.wear_um


def lengths(
    lives: Sequence[Life], limit_um: float | None
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """How long each life lasted, and whether that was its end, as `fixed_interval` takes them."""
    ends_s = [life.end_s(limit_um) for life in lives]
    lasted_s = [end_s or life.age_s[-1] for life, end_s in zip(lives, ends_s, strict=True)]
    return np.array(lasted_s), np.array([bool(end_s) for end_s in ends_s], np.bool_)


def steady_alone(dataset: Dataset) -> Dataset:
    """As the papers' models are served: with no rises, and no rows that have nothing else."""
    about = dataset.about
    plain = [place for place, name in enumerate(about.columns) if not is_rise(name)]
    if len(plain) == len(about.columns):
        return dataset
    lives = []
    for life in dataset.lives:
        if (rows := np.flatnonzero(about.steady_rows(life))).size:
            kept = {name: getattr(life, name)[rows] for name in ("age_s", "wear_um", "measured")}
            pass_rows = np.searchsorted(rows, life.pass_rows).clip(max=len(rows) - 1)
            lives.append(
                replace(life, values=life.values[rows][:, plain], pass_rows=pass_rows, **kept)
            )
    columns = tuple(about.columns[place] for place in plain)
    return Dataset(structs.replace(about, columns=columns), tuple(lives))


def without_wear(dataset: Dataset) -> Dataset:
    return dataset.with_lives(
        replace(life, wear_um=life.wear_um * np.nan, measured=np.zeros_like(life.measured))
        for life in dataset.lives
    )


def deal(lives: Sequence[Life], folds: int, seed: int) -> list[list[Life]]:
    """Shuffles whole lives into at most `folds` groups, none empty."""
    order = np.random.default_rng(seed).permutation(len(lives))
    groups = np.array_split(order, min(folds, len(lives)))
    return [[lives[index] for index in sorted(group)] for group in groups]
