"""Asks each model all its questions at once, whichever machines they came from."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
from msgspec.structs import replace

from edgelife.inputs import RowInputs
from edgelife.messages import Forecast, Prediction
from edgelife_inference.models import suitability
from edgelife_inference.models.model import Model
from edgelife_inference.models.serving import Question
from edgelife_inference.models.suitability import Verdict

BATCH_BYTES = 256 * 1024
"""Of input. A network's working memory is many times that, and larger batches gain nothing."""
_NO_ANSWER = Verdict("the model gave no usable answer", withheld=True)


def answer(model: Model, asked: Sequence[tuple[Prediction, Question]]) -> Iterator[Prediction]:
    """Each prediction in turn, with its forecast or the reason that it has none."""
    size = max(1, BATCH_BYTES // len(asked[0][1].recent))
    for start in range(0, len(asked), size):
        yield from _answer_batch(model, asked[start : start + size])


def _answer_batch(
    model: Model, asked: Sequence[tuple[Prediction, Question]]
) -> Iterator[Prediction]:
    inputs = model.manifest.inputs
    assert inputs is not None
    ages_s = [prediction.age_s for prediction, _ in asked]
    recent = np.frombuffer(b"".join([question.recent for _, question in asked]), np.float32)
    with np.errstate(all="ignore"):
        if isinstance(inputs, RowInputs):
            shape = (len(asked), inputs.steps, len(inputs.columns))
            baselines = b"".join([question.baseline for _, question in asked])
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
    for (prediction, question), forecast, excess, finite in zip(
        asked, map(Forecast, *fields), excess_sd.tolist(), usable.tolist(), strict=True
    ):
        verdict = suitability.judge_drift(excess) if finite else _NO_ANSWER
        verdict = suitability.worse(question.verdict, verdict)
        yield replace(
            prediction,
            forecast=None if verdict.withheld else forecast,
            caveat=verdict.caveat or prediction.caveat,
            doubt=verdict.doubt,
            withheld=verdict.withheld,
        )
