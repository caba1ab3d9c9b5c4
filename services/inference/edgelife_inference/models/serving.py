"""Which model speaks for a tool, what it remembers of the edge, and how another takes over."""

from typing import NamedTuple, Protocol

from msgspec import Struct, field

from edgelife.inputs import PassInputs, RowInputs
from edgelife.messages import Gap, Pass, Window
from edgelife_inference.models import suitability
from edgelife_inference.models.model import Model
from edgelife_inference.models.rows import FirstCuts, pick
from edgelife_inference.models.suitability import SOUND, Verdict


class Models(Protocol):
    """The host's proved models. A label is "name/version"."""

    def active(self, name: str) -> str | None:
        """The label that a machine starts with, until a command in its log says otherwise."""

    def get(self, label: str) -> Model | None: ...


class Question(NamedTuple):
    """What to ask a model, as raw float32."""

    model: Model
    recent: bytes
    baseline: bytes
    verdict: Verdict


class Seat(Struct):
    """One model's memory of the edge in use."""

    label: str
    recent: bytes = b""
    rows: int = 0
    baseline: bytes = b""
    """Set once the first cuts are complete."""
    lacking: str = ""
    """What it needs and the machine did not send."""

    def show(
        self, model: Model, observed: Window | Pass | Gap, first_cuts: FirstCuts
    ) -> Question | Verdict:
        """Remembers what the model can use; gives a question, or the reason that there is none."""
        inputs = model.manifest.inputs
        if isinstance(inputs, RowInputs) and isinstance(observed, Window) and observed.steady:
            return self._show_window(model, inputs, observed, first_cuts)
        if isinstance(inputs, PassInputs) and isinstance(observed, Pass):
            return self._show_pass(model, inputs, observed)
        return SOUND

    def is_warm(self, model: Model, first_cuts: FirstCuts) -> bool:
        inputs = model.manifest.inputs
        steps = inputs.steps if isinstance(inputs, RowInputs) else 1
        return inputs is None or self.rows >= max(1, min(steps, first_cuts.steady_rows))

    def _show_window(
        self, model: Model, inputs: RowInputs, window: Window, first_cuts: FirstCuts
    ) -> Question | Verdict:
        values, absent = pick(window, inputs.columns)
        if absent:
            return self._lacks(", ".join(absent[:5]))
        verdict = suitability.judge_sensors(window.faults, inputs) if window.faults else SOUND
        if window.conditions:
            verdict = suitability.worse(verdict, suitability.judge_feed(window, first_cuts, inputs))
        if verdict.withheld:
            return verdict
        row = values.tobytes()
        if len(self.recent) != len(row) * inputs.steps or len(self.baseline) not in (0, len(row)):
            self.recent = self.baseline = b""  # a rebuilt registry may give a label another model
        self.recent = self.recent[len(row) :] + row if self.recent else row * inputs.steps
        self.rows += 1
        baseline = self.baseline or first_cuts.mean(inputs.columns).tobytes()
        if first_cuts.complete:
            self.baseline = baseline
        return Question(model, self.recent, baseline, verdict)

    def _show_pass(self, model: Model, inputs: PassInputs, cut: Pass) -> Question | Verdict:
        if cut.shape != inputs.shape:
            return self._lacks(f"passes set as {inputs.shape}")
        verdict = suitability.judge_sensors(cut.faults, inputs)
        if verdict.withheld:
            return verdict
        self.rows += 1
        return Question(model, cut.data, b"", verdict)

    def _lacks(self, needs: str) -> Verdict:
        self.lacking = f"it needs {needs}, which this machine does not send"
        return Verdict(f"the model is unused: {self.lacking}", withheld=True)


class Serving(Struct):
    """A new model warms up beside the old one, which goes on speaking until then."""

    speaker: Seat | None = None
    successor: Seat | None = None
    wanted: str = ""
    first_cuts: FirstCuts = field(default_factory=FirstCuts)
    earlier_first_cuts: FirstCuts | None = None
    """Those of the edge before, in case this one is undone."""

    def seat(self, label: str, models: Models) -> None:
        """Lets the model in. It starts from the speaker's memory, if that is what it needs."""
        if self.speaker is None:
            self.speaker = Seat(label)
        elif label != self.speaker.label:
            self.successor = Seat(label)
            old, new = (_row_inputs(models.get(each)) for each in (self.speaker.label, label))
            if old and new and old.columns == new.columns and old.steps >= new.steps:
                self.successor.recent = self.speaker.recent[-4 * new.steps * len(new.columns) :]
                self.successor.rows = self.speaker.rows

    def show(self, observed: Window | Pass | Gap, models: Models) -> Question | Verdict:
        if isinstance(observed, Window) and observed.steady:
            self.first_cuts.take(observed)
        if self.successor and (model := models.get(self.successor.label)):
            answer = self.successor.show(model, observed, self.first_cuts)
            if not self.successor.lacking and self.successor.is_warm(model, self.first_cuts):
                self.speaker, self.successor = self.successor, None
                return answer
        if self.speaker is None:
            return SOUND
        if model := models.get(self.speaker.label):
            return self.speaker.show(model, observed, self.first_cuts)
        return Verdict(f"model {self.speaker.label} cannot be loaded", withheld=True)

    def renew(self, late: bool) -> None:
        """An edge that is declared late has made its first cuts, and the last edge's stand in."""
        if late and self.first_cuts.complete:
            self.earlier_first_cuts = None
            return
        self.earlier_first_cuts, self.first_cuts = self.first_cuts, FirstCuts()
        self.speaker = self.speaker and Seat(self.speaker.label)
        self.successor = self.successor and Seat(self.successor.label)

    def undo(self) -> None:
        """The recent rows stay, since it was the same edge all along."""
        self.first_cuts = self.earlier_first_cuts or self.first_cuts
        self.earlier_first_cuts = None
        for seat in filter(None, (self.speaker, self.successor)):
            seat.baseline = b""


def _row_inputs(model: Model | None) -> RowInputs | None:
    inputs = model.manifest.inputs if model else None
    return inputs if isinstance(inputs, RowInputs) else None
