"""The served networks, in the inference stage's batches, against torch one at a time."""

import numpy as np
import torch

from edgelife_inference.models.batching import BATCH_BYTES
from edgelife_inference.models.model import Model
from edgelife_training.quantising import as_int8
from tests.benchmarks import models
from tests.benchmarks.results import at_most, median_cpu_s


def measure(bench):
    bundle, network = models.bigru()
    yield _compare("BiGRU", bundle, network, "recent", bench.scaled(1000), 20, 1e-4)
    bundle, network, dataset = models.cablstm()
    yield _compare("CABLSTM", bundle, network, "waveform", bench.scaled(64), 2, 1e-4)
    bundle = as_int8(bundle, dataset)
    yield _compare("CABLSTM in int8", bundle, network, "waveform", bench.scaled(64), 4, 0.02)


def _compare(name, bundle, network, input_name, count, times, tolerance):
    model, sample = Model(bundle), bundle.sample[input_name]
    inputs = sample[np.arange(count) % len(sample)]
    batches = np.array_split(inputs, -(-count // (BATCH_BYTES // inputs[0].nbytes)))

    def ours():
        return [model.run({input_name: batch})[network.output_names[0]] for batch in batches]

    @torch.inference_mode()
    def one_at_a_time():
        return [network(each)[0] for each in torch.from_numpy(inputs).split(1)]

    np.testing.assert_allclose(np.hstack(ours()), np.hstack(one_at_a_time()), tolerance)
    ours_ms, torch_ms = 1000 * np.array(median_cpu_s(ours, one_at_a_time)) / count
    return at_most(name, ours_ms, "ms each", torch_ms / times, ("torch, one at a time", torch_ms))
