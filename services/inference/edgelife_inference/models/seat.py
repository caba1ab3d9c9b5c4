"""What one model remembers of the edge in use, and what it is to be asked about it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from edgelife.inputs import PassInputs, RowInputs, context_values
from edgelife.messages import Gap, Pass, Window
from edgelife_inference.models import suitability
from edgelife_inference.models.first_cuts import FirstCuts
from edgelife_inference.models.model import Model
from edgelife_inference.models.rows import pick, places
from edgelife_inference.models.suitability import SOUND, Caution

_NO_SIGNATURE = Caution("the model waits until this job's signature is learned", withheld=True)


class Evidence(NamedTuple):
    """A model's inputs as raw float32, or none, with the reason if it should have had some."""

    caution: Caution = SOUND
    recent: bytes = b""
    baseline: bytes = b""


NO_EVIDENCE = Evidence()


class Seat(Struct):
    label: str
    """The model, as "name/version"."""
    recent: bytes = b""
    rows: int = 0
    baseline: bytes = b""
    """Set once the first cuts are complete."""
    lacking: str = ""
    """What it needs and the machine did not send."""
    strange: bool = False
    """The edge's first cuts are unlike those of the lives that the model learned from."""

    def show(
        self,
        model: Model,
        observed: Window | Pass | Gap,
        context: Mapping[str, str],
        first_cuts: FirstCuts,
    ) -> Evidence:
        """Remembers what the model can use."""
        inputs = model.manifest.inputs
        if isinstance(inputs, RowInputs) and isinstance(observed, Window):
            if observed.steady or observed.cut_s:
                return self._show_window(model, inputs, observed, context, first_cuts)
        elif isinstance(inputs, PassInputs) and isinstance(observed, Pass):
            return self._show_pass(inputs, observed)
        return NO_EVIDENCE

    def is_warm(self, model: Model, first_cuts: FirstCuts) -> bool:
        inputs = model.manifest.inputs
        steps = inputs.steps if isinstance(inputs, RowInputs) else 1
        return inputs is None or self.rows >= max(1, min(steps, first_cuts.steady_rows))

    def _show_window(
        self,
        model: Model,
        inputs: RowInputs,
        window: Window,
        context: Mapping[str, str],
        first_cuts: FirstCuts,
    ) -> Evidence:
        where = places(window.columns, inputs.columns)
        if not (window.steady or where.carries_rises or len(where.texts) == len(inputs.columns)):
            return NO_EVIDENCE
        values = pick(window, inputs.columns, where)
        if absent := [inputs.columns[at] for at in where.conditions if np.isnan(values[at])]:
            return self._lacks(", ".join(absent[:5]))
        size = values.nbytes
        if len(self.recent) != size * inputs.steps or len(self.baseline) not in (0, size):
            self.recent = self.baseline = b""  # a rebuilt registry may give a label another model

        caution = SOUND
        if window.faults:
            caution, lost = suitability.judge_channels(window.faults, where.by_channel, model)
            # A lost channel keeps its last level. Left empty, it would read as a fresh edge's.
            last = np.frombuffer(self.recent[-size:], np.float32)
            values[lost] = last[lost] if self.recent and not model.bears_faults else np.nan
        if window.conditions:
            caution = suitability.worse(caution, suitability.judge_feed(window, first_cuts, inputs))
        if where.rises and np.isnan(values[where.rises + where.steady_only]).all():
            caution = suitability.worse(caution, _NO_SIGNATURE)
        if caution.withheld:
            return Evidence(caution)

        if where.texts:
            values[where.texts] = list(context_values(inputs.columns, context).values())
        row = values.tobytes()
        self.recent = self.recent[size:] + row if self.recent else row * inputs.steps
        self.rows += 1
        if self.baseline:
            return Evidence(caution, self.recent, self.baseline)
        baseline = first_cuts.mean(inputs.columns)
        baseline[where.texts] = values[where.texts]
        if first_cuts.steady_rows:
            self.strange = inputs.is_strange(baseline, first_cuts.steady_rows)
        if first_cuts.complete:
            self.baseline = baseline.tobytes()
        return Evidence(caution, self.recent, baseline.tobytes())

    def _show_pass(self, inputs: PassInputs, cut: Pass) -> Evidence:
        if cut.shape != inputs.shape:
            return self._lacks(f"passes set as {inputs.shape}")
        caution = suitability.judge_waveforms(cut.faults, inputs)
        if caution.withheld:
            return Evidence(caution)
        self.rows += 1
        return Evidence(caution, cut.data)

    def _lacks(self, needs: str) -> Evidence:
        self.lacking = f"it needs {needs}, which this machine does not send"
        return Evidence(Caution(f"the model is unused: {self.lacking}", withheld=True))
