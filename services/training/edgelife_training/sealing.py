"""Makes a bundle of a trained model, but only if the served graph says what the source says."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from edgelife.bundle import Bundle, Manifest
from edgelife.columns import channel_of
from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.inputs import Feed, PassInputs, RowInputs
from edgelife.prior import Prior
from edgelife_inference.models.model import Model
from edgelife_training.conditions import known_contexts

# An exporter can freeze the batch axis, or get a network right alone and wrong in a batch.
CHECKED_BATCHES = (1, 2, 7)
_TOLERANCE = 1e-4


def describe(
    model: str,
    dataset: Dataset,
    prior: Prior,
    inputs: RowInputs | PassInputs | None = None,
    settings: Mapping[str, str | int | float | bool] = {},
) -> Manifest:
    """The manifest of a model that was trained on all of `dataset`."""
    rates_hz = dataset.about.rates_hz
    used = _channels_used(inputs, rates_hz)
    return Manifest(
        model=model,
        prior=prior,
        inputs=inputs,
        window_s=dataset.about.window_s if isinstance(inputs, RowInputs) else None,
        rates_hz={name: rate_hz for name, rate_hz in rates_hz.items() if name in used},
        lives=tuple(life.fingerprint for life in dataset.lives),
        settings=dict(settings),
        contexts=known_contexts(dataset.lives),
        ages_in_parts=dataset.about.ages_in_parts,
    )


def seal(manifest: Manifest, graph: bytes, source: Callable[[Feed], Feed], feed: Feed) -> Bundle:
    """`source` is the trained model, giving the graph's outputs; `feed` holds real inputs."""
    picks = np.linspace(0, len(feed["age_s"]) - 1, max(CHECKED_BATCHES)).astype(int)
    inputs = {name: values[picks] for name, values in feed.items()}
    expected = {name: np.asarray(values, np.float32) for name, values in source(inputs).items()}
    bundle = Bundle(manifest, graph, inputs | expected)
    served = Model(bundle)
    for batch in CHECKED_BATCHES:
        outputs = served.run({name: values[-batch:] for name, values in inputs.items()})
        for name, values in expected.items():
            error = np.abs(outputs[name] - values[-batch:]).max()
            if not error <= _TOLERANCE * max(1, np.abs(values).max()):
                raise UserError(
                    f"the exported {manifest.model} is off by {error:.3g} in {name} at batch size "
                    f"{batch}, so it was not kept; install the versions in constraints.txt"
                )
    return bundle


def _channels_used(inputs: RowInputs | PassInputs | None, channels: Collection[str]) -> set[str]:
    if isinstance(inputs, RowInputs):
        return {name for column in inputs.columns if (name := channel_of(column, channels))}
    return set(inputs.channels if inputs else ())
