"""The inference stage's one way into the models: it adds their word to each prediction."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import cast

from msgspec.structs import replace

from edgelife.messages import Prediction, Record, ToolSettings
from edgelife.model_names import model_name
from edgelife.plant import Machine, Tool
from edgelife.tooling.context import context_of
from edgelife_inference.models import batching
from edgelife_inference.models.batching import Question
from edgelife_inference.models.model import Model
from edgelife_inference.models.serving import Models, Serving, ToolServing
from edgelife_inference.models.suitability import misfit

__all__ = ["Forecaster", "Models", "Question"]

_MOST_REMEMBERED = 100_000
_STRANGE = "this edge's first cuts are unlike those that the model learned from"


class Forecaster:
    """Keeps nothing that decides anything: a machine's state is all in its `Serving`."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._misfits: dict[tuple[str, float | None, str], str] = {}

    def take(
        self,
        serving: Serving,
        prediction: Prediction,
        machine: Machine,
        settings: Tool | ToolSettings,
    ) -> Prediction | Question:
        """The finished prediction, or a question that `answer` turns into one."""
        edge = prediction.edge
        tool = serving.tools.get(edge.tool) or serving.tools.setdefault(edge.tool, ToolServing())
        if tool.edge != edge.id:
            tool.change_edge(prediction, machine.window_s)
        name = model_name(prediction.machine, edge.tool, settings)
        wanted = serving.labels.setdefault(name, "")
        tool.watch(prediction.observed)
        if not wanted and not tool.speaker:
            return prediction

        misfit_of = partial(self._misfit, prediction.machine, machine, settings)
        unfit = tool.reseat(name, wanted, self._models, misfit_of)
        context = context_of(prediction.machine, prediction.job, settings)
        evidence = tool.show(prediction.observed, context, self._models)
        newest, refusal = tool.successor or tool.speaker, ""
        if newest and not unfit and newest.label == wanted:
            unfit = newest.lacking
        if unfit and tool.refused != wanted:
            tool.refused, refusal = wanted, f"{wanted}: {unfit}"
        label, caution, prior = tool.speaker.label if tool.speaker else "", evidence.caution, None
        model = self._models.get(label)
        unfamiliar = model.manifest.unfamiliar(context) if model else ""
        # An edge that was already in use was not fresh at its first cuts.
        if tool.speaker and tool.speaker.strange and edge.known_age:
            unfamiliar = unfamiliar or _STRANGE
        if model and (tool.introduced, tool.unfamiliar) != (label, bool(unfamiliar)):
            tool.introduced, tool.unfamiliar, prior = label, bool(unfamiliar), model.manifest.prior
            prior = prior.for_unfamiliar() if unfamiliar else prior
        prediction = replace(
            prediction,
            model=label,
            caveat=caution.caveat or unfamiliar or (model.manifest.note if model else ""),
            prior=prior,
            refusal=refusal,
            withheld=caution.withheld,
            unfamiliar=bool(unfamiliar),
        )
        return Question(prediction, model, evidence) if model and evidence.recent else prediction

    def answer(self, outputs: Sequence[Record | Question]) -> list[Record]:
        """Runs each model once for all its questions, whichever machines they came from."""
        answered = list(outputs)
        waiting: defaultdict[Model, dict[int, Question]] = defaultdict(dict)
        for place, output in enumerate(outputs):
            if type(output) is Question:
                waiting[output.model][place] = output
        for model, asked in waiting.items():
            predictions = batching.answer(model, list(asked.values()))
            for place, prediction in zip(asked, predictions, strict=True):
                answered[place] = prediction
        return cast(list[Record], answered)

    def _misfit(self, name: str, machine: Machine, tool: Tool | ToolSettings, label: str) -> str:
        key = name, tool.limit_um, label
        if (reason := self._misfits.get(key)) is not None:
            return reason
        if not (model := self._models.get(label)):
            return ""
        if len(self._misfits) >= _MOST_REMEMBERED:
            self._misfits.clear()
        return self._misfits.setdefault(key, misfit(model.manifest, machine, tool))
