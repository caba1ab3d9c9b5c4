"""The inference stage: merges each machine's log, and runs the models across machines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar, cast

from edgelife.messages import (
    AnyCommand,
    Command,
    Gap,
    Lost,
    Pass,
    Prediction,
    Record,
    Tick,
    Window,
    next_seq,
)
from edgelife.plant import Plant
from edgelife.stage import SnapshotFormat, WholeSnapshots, reject
from edgelife.topics import PREDICTIONS, WINDOWS, Topic
from edgelife_inference.edges.ledger import RefusedError
from edgelife_inference.machine import MachineState
from edgelife_inference.models.batching import answer
from edgelife_inference.models.model import Model
from edgelife_inference.models.serving import Models, Question

_SNAPSHOT = SnapshotFormat("inference", MachineState)


class InferenceStage(WholeSnapshots[MachineState]):
    """Gives exactly one output for each new input, so its numbering never depends on a model."""

    name: ClassVar[str] = "inference"
    reads: ClassVar[Topic] = WINDOWS
    writes: ClassVar[tuple[Topic, ...]] = (PREDICTIONS,)

    def __init__(self, plant: Plant, models: Models) -> None:
        super().__init__(_SNAPSHOT)
        self._plant = plant
        self._models = models

    def process(self, records: Sequence[Record]) -> list[Record]:
        outputs: list[Record] = []
        waiting: defaultdict[Model, dict[int, tuple[Prediction, Question]]] = defaultdict(dict)
        for record in records:
            try:
                output, question = self._take(record)
            except RefusedError as refusal:
                output, question = reject(self, record, str(refusal)), None
            if question:
                waiting[question.model][len(outputs)] = cast(Prediction, output), question
            if output:
                outputs.append(output)
        for model, asked in waiting.items():
            for place, prediction in zip(asked, answer(model, list(asked.values())), strict=True):
                outputs[place] = prediction
        return outputs

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        super().restore(machine, snapshot)
        if snapshot and (settings := self._plant.machines.get(machine)):
            self._states[machine].unseat_misfits(settings, self._models)

    def labels(self, machine: str) -> Mapping[str, str]:
        """The version of each model name that the machine's log has asked for so far."""
        state = self._states.get(machine)
        return state.labels if state else {}

    def _take(self, record: Record) -> tuple[Record | None, Question | None]:
        machine = self._plant.machines.get(record.machine)
        if machine is None:
            raise RefusedError(f"the plant file has no machine {record.machine!r}")
        state = self._states.get(record.machine)
        if state is None:
            state = self._states[record.machine] = MachineState()
        seq = next_seq(state.seq, record.seq)
        output: Record
        question = None
        if isinstance(record, (Window, Pass, Gap)):
            if record.seq <= state.high_water:
                return None, None
            output, question = state.stamp(record, machine, self._models, seq)
            state.high_water = record.seq
        elif isinstance(record, Lost):
            output, _ = state.stamp(state.gap_until(record, machine), machine, self._models, seq)
        elif isinstance(record, Command):
            if state.has_seen(record) or 0 < record.seq <= state.high_water:
                return None, None
            state.high_water = max(state.high_water, record.seq)
            output = state.obey(cast(AnyCommand, record), machine, seq)
        else:
            output = Tick(record.machine, seq, record.time_ns)
        state.seq = seq
        return output, question
