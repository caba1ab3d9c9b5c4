"""What a model should have said at each row, and how lives are split to find out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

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
