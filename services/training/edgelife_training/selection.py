"""Chooses columns by random-forest recursive feature elimination (RF-RFE)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestRegressor

from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife_training.labels import deal, labels
from edgelife_training.settings import Target

RUNS = 10
_SIZES = (1, 2, 4, 8)
_TREES = 10
_ROWS_A_TREE = 150
_ROWS_A_LIFE = 500


@dataclass(frozen=True)
class Ranking:
    columns: tuple[str, ...]
    """Best first."""
    rank_sums: tuple[int, ...]
    """A column that came first in every run has `RUNS`."""
    chosen: tuple[str, ...]


def find_names(wanted: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    """The data set's spelling of columns or channels that a user named."""
    spelling = {name.casefold(): name for name in names}
    for name in wanted:
        if name.casefold() not in spelling:
            near = get_close_matches(name, names, cutoff=0)
            raise UserError(f"--feature: there is no {name!r}; the nearest are {', '.join(near)}")
    return tuple(dict.fromkeys(spelling[name.casefold()] for name in wanted))


def sound_columns(dataset: Dataset) -> tuple[str, ...]:
    """Those that are not clipped, and that are present and vary in most lives."""
    alive = [np.fmax.reduce(life.values) > np.fmin.reduce(life.values) for life in dataset.lives]
    return tuple(
        column
        for column, share in zip(dataset.about.columns, np.mean(alive, axis=0), strict=True)
        if share > 0.5 and not dataset.about.clips(column)
    )


@lru_cache(maxsize=1)
def rank_columns(dataset: Dataset, limit_um: float, target: Target, seed: int) -> Ranking:
    """Needs two labelled lives. The last answer is kept for rival models of the same lives."""
    columns = sound_columns(dataset)
    if not columns:
        raise UserError("every column is clipped, empty or constant; use --model clock")
    places = [dataset.about.columns.index(column) for column in columns]
    tables = {life: _table(life, places, labels(life, limit_um, target)) for life in dataset.lives}
    tables = {life: table for life, table in tables.items() if len(table)}
    if target == "rul":
        # On a linear scale the longest life decides, and any column that singles it out wins.
        floor_s = 0.2 * np.mean([table[:, -1].mean() for table in tables.values()]) or 1
        for table in tables.values():
            table[:, -1] = np.log(table[:, -1] + floor_s)
    pooled = np.concatenate(list(tables.values()))
    rank_sums = np.sum([_eliminate(pooled, seed * RUNS + run) for run in range(RUNS)], axis=0)
    order = np.argsort(rank_sums, kind="stable")
    ranked = tuple(columns[index] for index in order)
    return Ranking(ranked, tuple(rank_sums[order].tolist()), ranked[: _enough(tables, order, seed)])


def _table(life: Life, places: list[int], label: NDArray[np.float64]) -> NDArray[np.float32]:
    """An even sample of the labelled rows, with the label as the last column."""
    rows = np.flatnonzero(np.isfinite(label))
    rows = rows[:: len(rows) // _ROWS_A_LIFE + 1]
    return np.column_stack([life.values[rows][:, places], label[rows]]).astype(np.float32)


def _forest(table: NDArray[np.float32], kept: NDArray[np.intp], seed: int) -> RandomForestRegressor:
    forest = RandomForestRegressor(
        _TREES,
        max_features=1 / 3 if len(kept) > 20 else 1.0,
        max_samples=min(len(table), _ROWS_A_TREE),
        min_samples_leaf=3,
        random_state=seed,
    )
    return forest.fit(table[:, kept], table[:, -1])


def _eliminate(table: NDArray[np.float32], seed: int) -> NDArray[np.intp]:
    """Each column's rank, from 1. A round drops the least important two thirds."""
    order = np.arange(table.shape[1] - 1)
    count = len(order)
    while count > 1:
        importance = _forest(table, order[:count], seed).feature_importances_
        order[:count] = order[np.argsort(-importance, kind="stable")]
        count = (count + 2) // 3
    return np.argsort(order) + 1


def _enough(tables: dict[Life, NDArray[np.float32]], order: NDArray[np.intp], seed: int) -> int:
    """The fewest top columns whose error on held-out lives is within noise of the best."""
    folds = deal(list(tables), 4, seed)
    errors = np.empty((len(_SIZES), len(folds)))
    for number, fold in enumerate(folds):
        held = np.concatenate([tables[life] for life in fold])
        rest = np.concatenate([table for life, table in tables.items() if life not in fold])
        for row, size in enumerate(_SIZES):
            guess = _forest(rest, order[:size], seed).predict(held[:, order[:size]])
            errors[row, number] = np.sqrt(np.mean(np.square(guess - held[:, -1])))
    means = errors.mean(axis=1)
    noise = 2 * errors[means.argmin()].std(ddof=1) / np.sqrt(len(folds))
    return _SIZES[int(np.argmax(means <= means.min() + noise))]
