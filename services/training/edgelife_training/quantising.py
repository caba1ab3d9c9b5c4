"""Turns a model of passes to 8-bit arithmetic, but only if its answers hardly move."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.inputs import Feed, Floats, PassInputs
from edgelife_inference.models.model import Model, open_session

log = logging.getLogger(__name__)

MOST_SHIFT = 0.01
"""Of any answer, as a share of the wear limit or of the median life."""
_BATCHES = (1, 16)
"""The scales are set anew for each batch, so a pass's answer depends a little on its company."""


def as_int8(bundle: Bundle, dataset: Dataset) -> Bundle:
    """Compares the two graphs on every pass of `dataset`, and raises UserError if they differ."""
    manifest, graph = bundle.manifest, _quantised(bundle.graph)
    inputs, prior = manifest.inputs, manifest.prior
    assert isinstance(inputs, PassInputs)
    session = open_session(graph)
    names = [output.name for output in session.get_outputs()]
    outputs = session.run(names, {"waveform": bundle.sample["waveform"]})
    quantised = Bundle(
        replace(manifest, settings=manifest.settings | {"int8": True}),
        graph,
        bundle.sample | dict(zip(names, outputs, strict=True)),
    )

    name, scale = (
        ("rul_s", prior.median_life_s) if "rul_s" in names else ("wear_um", prior.limit_um)
    )
    exact, rough, shift = Model(bundle), Model(quantised), 0.0
    for life in (life for life in dataset.lives if len(life.pass_rows)):
        feed = inputs.feed(life.waveforms, life.age_s[life.pass_rows])
        expected = _answers(exact, feed, name, max(_BATCHES))
        answers = [_answers(rough, feed, name, batch) for batch in _BATCHES]
        shift = float(np.max(np.abs(answers - expected), initial=shift))
    if not shift <= MOST_SHIFT * scale:
        raise UserError(
            f"int8 moves {name} by up to {shift:.3g}, and {MOST_SHIFT * scale:.3g} is allowed; "
            "the model stays in float32, and can be used as it is"
        )
    log.info("int8 moves %s by at most %.3g on the passes of this data set", name, shift)
    return quantised


def _quantised(graph: bytes) -> bytes:
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.quant_utils import add_pre_process_metadata

    model = onnx.load_from_string(graph)
    add_pre_process_metadata(model)  # or it advises a step that does nothing for these layers
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "int8.onnx")
        # Seven bits of weight cannot overflow on older processors, so all give the same answers.
        quantize_dynamic(model, file, ["LSTM", "MatMul"], reduce_range=True)
        return file.read_bytes()


def _answers(model: Model, feed: Feed, name: str, batch: int) -> Floats:
    waveforms = feed["waveform"]
    batches = np.split(waveforms, range(batch, len(waveforms), batch))
    return np.concatenate([model.run({"waveform": each})[name] for each in batches])
