"""Asks each model all its questions at once, whichever machines they came from."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edgelife.inputs import RowInputs
from edgelife.messages import Forecast, Prediction
from edgelife_inference.models import suitability
from edgelife_inference.models.model import Model
from edgelife_inference.models.seat import Evidence
from edgelife_inference.models.suitability import Caution

BATCH_BYTES = 256 * 1024
"""Of input. A network's working memory is many times that, and larger batches gain nothing."""
_NO_ANSWER = Caution("the model gave no usable answer", withheld=True)


class Question(NamedTuple):
    """A prediction that waits for its forecast."""

    prediction: Prediction
    model: Model
    evidence: Evidence


def answer(model: Model, asked: Sequence[Question]) -> Iterator[Prediction]:
    """Each prediction in turn, with its forecast or the reason that it has none."""
    size = max(1, BATCH_BYTES // len(asked[0].evidence.recent))
    for start in range(0, len(asked), size):
        yield from _answer_batch(model, asked[start : start + size])


def _answer_batch(model: Model, asked: Sequence[Question]) -> Iterator[Prediction]:
    inputs = model.manifest.inputs
    assert inputs is not None
    ages_s = [each.prediction.age_s for each in asked]
    recent = np.frombuffer(b"".join([each.evidence.recent for each in asked]), np.float32)
    with np.errstate(all="ignore"):
        if isinstance(inputs, RowInputs):
            shape = (len(asked), inputs.steps, len(inputs.columns))
            baselines = b"".join([each.evidence.baseline for each in asked])
            baseline = np.frombuffer(baselines, np.float32).reshape(len(asked), -1)
            feed = inputs.feed(recent.reshape(shape), baseline, ages_s)
            excess_sd = inputs.scaling.excess(feed["recent"][:, -1])
        else:
            feed = inputs.feed(recent.reshape(len(asked), -1, inputs.shape.samples), ages_s)
            excess_sd = inputs.scaling.excess(feed["waveform"].swapaxes(1, 2)).mean(axis=1)
        outputs = model.run(feed)
    usable = np.all([np.abs(output) < 1e9 for output in outputs.values()], axis=0)
    fields = (
        outputs[name].tolist() if name in outputs else repeat(None)
        for name in Forecast.__struct_fields__
    )
    for (prediction, _, evidence), forecast, excess, finite in zip(
        asked, map(Forecast, *fields), excess_sd.tolist(), usable.tolist(), strict=True
    ):
        caution = suitability.judge_drift(excess) if finite else _NO_ANSWER
        caution = suitability.worse(evidence.caution, caution)
        yield replace(
            prediction,
            forecast=None if caution.withheld else forecast,
            caveat=caution.caveat or prediction.caveat,
            doubt=caution.doubt,
            withheld=caution.withheld,
        )
