"""A bundle, loaded into ONNX Runtime and proved against its own sample."""

import os
from collections.abc import Iterable

import numpy as np

from edgelife.bundle import Bundle
from edgelife.errors import UserError
from edgelife.inputs import Feed

# A plant's software calls no one. ONNX Runtime reads this once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

_LIFE = {"rul_s", "rul_low_s", "rul_high_s"}
_WEAR = {"wear_um", "wear_sd_um"}
_TOLERANCE = 1e-3


class Model:
    """Raises UserError unless the bundle's graph gives the outputs stored with its sample."""

    def __init__(self, bundle: Bundle) -> None:
        self.manifest = bundle.manifest
        self.bears_faults = bool(self.manifest.settings.get("bears_faults"))
        """It fills in a faulty channel's columns from the others."""
        self._reliances: dict[tuple[int, ...], float] = {}
        if self.manifest.inputs is None:
            return
        try:
            self._session = open_session(bundle.graph)
            self._inputs = [each.name for each in self._session.get_inputs()]
            self._outputs = [each.name for each in self._session.get_outputs()]
            self._prove(bundle.sample)
            rows = len(bundle.sample[self._outputs[0]])
            self._sample = self.manifest.inputs.typical(rows) | bundle.sample
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise UserError(f"the {self.manifest.model} model fails its trial: {error}") from error

    def run(self, feed: Feed) -> Feed:
        outputs = self._session.run(None, {name: feed[name] for name in self._inputs})
        return dict(zip(self._outputs, outputs, strict=True))

    def reliance(self, places: tuple[int, ...]) -> float:
        """The share of what a model of windows reads from wear that it reads in these columns.

        It is found on the bundle's sample, by setting the columns back to a fresh edge's.
        """
        if places not in self._reliances:
            columns = self._sample["baseline"].shape[1]
            theirs, whole = self._missed(places), self._missed(range(columns))
            self._reliances[places] = min(1.0, theirs / whole) if whole else len(places) / columns
        return self._reliances[places]

    def _missed(self, places: Iterable[int]) -> float:
        sample, fresh = self._sample, list(places)
        recent = sample["recent"].copy()
        recent[:, :, fresh] = sample["baseline"][:, None, fresh]
        name = "rul_s" if "rul_s" in self._outputs else "wear_um"
        blind, seeing = self.run(sample | {"recent": recent}), self.run(sample)
        return float(np.abs(blind[name] - seeing[name]).sum())

    def _prove(self, sample: Feed) -> None:
        if set(self._outputs) not in (_LIFE, _WEAR, _LIFE | _WEAR):
            raise ValueError(f"it gives {', '.join(self._outputs)}, not remaining life or wear")
        for name, output in self.run(sample).items():
            scale = float(np.abs(sample[name]).max())
            if not np.allclose(output, sample[name], rtol=_TOLERANCE, atol=_TOLERANCE * scale):
                raise ValueError(f"its {name} differs from the one stored with its sample")

        # The sample shows that the graph is whole; this, that it fits the manifest beside it.
        assert self.manifest.inputs is not None
        for batch in (1, 3):
            for name, output in self.run(self.manifest.inputs.typical(batch)).items():
                if output.shape != (batch,) or not np.isfinite(output).all():
                    raise ValueError(f"its {name} is not one finite number for a typical input")


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """One quiet thread: the models are small, and replicas are the way to use more cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
