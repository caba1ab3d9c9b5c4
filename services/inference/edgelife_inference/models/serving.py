"""Which model speaks for each of a machine's tools, and how another takes over."""

from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import Struct, field

from edgelife.inputs import BASELINE_ROWS, RowInputs
from edgelife.messages import Activate, Gap, Pass, Prediction, Window
from edgelife_inference.models.first_cuts import FirstCuts
from edgelife_inference.models.model import Model
from edgelife_inference.models.seat import NO_EVIDENCE, Evidence, Seat
from edgelife_inference.models.suitability import Caution


class Models(Protocol):
    """The models that the host has loaded and proved, by label. Asking does no I/O."""

    def get(self, label: str, /) -> Model | None: ...


class ToolServing(Struct):
    """A new model warms up beside the old one, which goes on speaking until then."""

    edge: str = ""
    first_cuts: FirstCuts = field(default_factory=FirstCuts)
    earlier_edge: str = ""
    earlier_first_cuts: FirstCuts | None = None
    """Kept in case the change is undone."""
    speaker: Seat | None = None
    successor: Seat | None = None
    introduced: str = ""
    """The model whose prior the rul stage has been sent for this edge."""
    refused: str = ""
    """The last model whose refusal has been reported."""
    unfamiliar: bool = False
    """The prior that was sent is the one for work that the model has not seen."""

    def change_edge(self, prediction: Prediction, window_s: float) -> None:
        """`prediction` is the first of an edge other than the one that was last seen."""
        observed, edge = prediction.observed, prediction.edge.id
        unseen_s = prediction.age_s - (0 if isinstance(observed, Pass) else observed.cut_s)
        earlier = None
        if edge == self.earlier_edge:
            # The recent rows stay, since it was the same edge all along.
            self.first_cuts = self.earlier_first_cuts or self.first_cuts
            for seat in filter(None, (self.speaker, self.successor)):
                seat.baseline = b""
        # An edge that is declared late has made its first cuts, and the last edge's stand in.
        elif unseen_s <= BASELINE_ROWS * window_s or not self.first_cuts.complete:
            earlier, self.first_cuts = self.first_cuts, FirstCuts()
            self.speaker = self.speaker and Seat(self.speaker.label)
            self.successor = self.successor and Seat(self.successor.label)
        self.earlier_edge, self.earlier_first_cuts = self.edge, earlier
        self.edge, self.introduced = edge, ""

    def watch(self, observed: Window | Pass | Gap) -> None:
        """Keeps what any model would want to know of the edge, even while there is none."""
        if isinstance(observed, Window) and observed.steady:
            self.first_cuts.take(observed)

    def reseat(self, name: str, wanted: str, models: Models, misfit: Callable[[str], str]) -> str:
        """Follows the log and the tool's settings. Returns the reason if `wanted` does not fit."""
        unfit = misfit(wanted)
        if self.successor and (unfit or self.successor.label != wanted):
            self.successor = None
        if speaker := self.speaker:
            if speaker.label == wanted and not unfit:
                return ""
            if not speaker.label.startswith(f"{name}/") or misfit(speaker.label):
                self.speaker, self.successor = None, None
        if not unfit and not self.successor and models.get(wanted):
            self._seat(wanted, models)
        return unfit

    def show(
        self, observed: Window | Pass | Gap, context: Mapping[str, str], models: Models
    ) -> Evidence:
        """For whichever model is the speaker afterwards."""
        if self.successor and (model := models.get(self.successor.label)):
            evidence = self.successor.show(model, observed, context, self.first_cuts)
            if not self.successor.lacking and self.successor.is_warm(model, self.first_cuts):
                self.speaker, self.successor = self.successor, None
                return evidence
        if self.speaker is None:
            return NO_EVIDENCE
        if model := models.get(self.speaker.label):
            return self.speaker.show(model, observed, context, self.first_cuts)
        return Evidence(Caution(f"model {self.speaker.label} cannot be loaded", withheld=True))

    def _seat(self, label: str, models: Models) -> None:
        """Lets the model in. It starts from the speaker's memory, if that is what it needs."""
        if self.speaker is None:
            self.speaker, self.introduced = Seat(label), ""
            return
        self.successor = Seat(label)
        old, new = (_row_inputs(models.get(each)) for each in (self.speaker.label, label))
        if old and new and old.columns == new.columns and old.steps >= new.steps:
            self.successor.recent = self.speaker.recent[-4 * new.steps * len(new.columns) :]
            self.successor.rows = self.speaker.rows


class Serving(Struct):
    """All of one machine's state that concerns models."""

    labels: dict[str, str] = {}
    """For each model name that a tool has wanted: the "name/version" in the log, if any yet."""
    tools: dict[str, ToolServing] = {}

    def activate(self, command: Activate) -> None:
        if not command.refusal:
            self.labels[command.model] = f"{command.model}/{command.version}"

    def forget(self, tool: str) -> None:
        self.tools.pop(tool, None)

    def needs(self) -> set[str]:
        """The labels of the models that the host must hold for this machine."""
        tools = list(self.tools.values())
        seated = {seat.label for tool in tools for seat in (tool.speaker, tool.successor) if seat}
        return seated.union(filter(None, list(self.labels.values())))


def _row_inputs(model: Model | None) -> RowInputs | None:
    inputs = model.manifest.inputs if model else None
    return inputs if isinstance(inputs, RowInputs) else None
