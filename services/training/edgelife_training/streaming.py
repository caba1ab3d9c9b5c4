"""Streams lives through the real inference and rul stages, so a score is what a plant would see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife.inputs import PassInputs
from edgelife.messages import Activate, Estimate, Event, Prediction, Record, Window
from edgelife.plant import Plant, Tool
from edgelife.prior import Prior
from edgelife_daq.replay import dataset_records
from edgelife_inference.models.model import Model
from edgelife_inference.models.serving import Models
from edgelife_inference.stage import InferenceStage
from edgelife_rul.stage import RulStage

_MACHINE = "offline"
_BATCH = 4096
_TICKS_PER_LIFE, _MOST_TICKS = 100, 1000


@dataclass(frozen=True, eq=False)
class LifeEstimates:
    """For each of the life's rows, what the chain said before any inspection made at that row."""

    life: Life
    wear_um: NDArray[np.float64]
    """NaN where there is no estimate, like the rest."""
    rul_s: NDArray[np.float64]
    rul_low_s: NDArray[np.float64]
    rul_high_s: NDArray[np.float64]
    change_now_s: float | None
    """The age at which that alarm was first raised, if it was."""


def stream(bundle: Bundle, dataset: Dataset, inspections: bool = False) -> list[LifeEstimates]:
    """Raises UserError if the data set lacks something that the model needs."""
    models = {"model/1": Model(bundle)}
    if isinstance(bundle.manifest.inputs, PassInputs) and not dataset.about.pass_shape:
        raise UserError("this model reads waveforms, but the data set holds none")
    prior = bundle.manifest.prior
    return [
        _collect(life, _run(models, dataset.with_lives([life]), inspections, _ticks_s(life, prior)))
        for life in dataset.lives
    ]


def _ticks_s(life: Life, prior: Prior) -> list[float]:
    """Ages at which the rule is applied between rows, as a plant's does at every window.

    A data set may hold only samples, minutes apart. The ages are set before the edge cuts.
    """
    if prior.rule is None:
        return []
    step_s = prior.median_life_s / _TICKS_PER_LIFE
    grid_s = step_s * np.arange(1, _MOST_TICKS if prior.rule.lead else 1)
    ages_s = np.r_[0, life.age_s]
    gaps_s = np.r_[np.diff(ages_s), 0][np.searchsorted(life.age_s, grid_s)]
    return sorted([prior.rule.count_s, *grid_s[gaps_s > 2 * step_s].tolist()])


def _run(
    models: Models, dataset: Dataset, inspections: bool, ticks_s: Sequence[float]
) -> Iterator[Record]:
    """Plays the data set's one life. Its own machine and job stand in for the plant's."""
    context = dataset.lives[0].context
    unchecked = Tool.model_construct(model="model", conditions={"machine": "", **context})
    plant = Plant.model_validate({"machines": {_MACHINE: {"tools": {"T": unchecked}}}})
    inference, rul = InferenceStage(plant, models), RulStage(plant)
    inference.process([Activate(_MACHINE, 0, 0, "model", "training", "model", "1")])
    played = dataset_records(
        dataset, _MACHINE, 0, inspect_every_s=0.0 if inspections else None, ticks_s=ticks_s
    )
    numbered = (replace(record, seq=seq) for seq, record in enumerate(played, 1))
    while batch := list(islice(numbered, _BATCH)):
        predictions = inference.process(batch)
        yield from predictions
        yield from rul.process(predictions)


def _collect(life: Life, outputs: Iterator[Record]) -> LifeEstimates:
    table = np.full((len(life.age_s), 4), np.nan)
    rows: dict[int, int] = {}
    row = -1
    raised_s: dict[str, float | None] = {}
    for record in outputs:
        if isinstance(record, Prediction):
            if record.refusal:
                raise UserError(f"the model cannot read this data set: {record.refusal}")
            if isinstance(window := record.observed, Window):
                if not (window.steady or window.data):
                    continue  # a tick
                row += 1
            rows[record.seq] = row
        elif isinstance(record, Estimate) and record.seq in rows:
            table[rows[record.seq]] = _figures(record)
        elif isinstance(record, Event) and record.action == "raised":
            raised_s.setdefault(record.kind, record.age_s)
    wear_um, rul_s, low_s, high_s = table.T
    return LifeEstimates(life, wear_um, rul_s, low_s, high_s, raised_s.get("change_now"))


def _figures(estimate: Estimate) -> Sequence[float]:
    left = estimate.rul_s
    wear_um = np.nan if estimate.wear_um is None else estimate.wear_um
    return (wear_um, left.likely, left.low, left.high) if left else (wear_um, *[np.nan] * 3)
