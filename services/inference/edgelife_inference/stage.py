"""The inference stage: merges each machine's log, and runs the models across machines."""

from collections.abc import Sequence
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
from edgelife_inference.edges.refusal import RefusedError
from edgelife_inference.machine import InferenceState
from edgelife_inference.models.forecaster import Forecaster, Models, Question
from edgelife_inference.models.serving import Serving
from edgelife_inference.upgrading import from_version_1

_SNAPSHOT = SnapshotFormat("inference", InferenceState, [from_version_1])


class InferenceStage(WholeSnapshots[InferenceState]):
    """Gives exactly one output for each new input, so its numbering never depends on a model."""

    name: ClassVar[str] = "inference"
    reads: ClassVar[Topic] = WINDOWS
    writes: ClassVar[tuple[Topic, ...]] = (PREDICTIONS,)

    def __init__(self, plant: Plant, models: Models) -> None:
        super().__init__(_SNAPSHOT)
        self._plant = plant
        self._forecaster = Forecaster(models)
        self._following: set[str] = set()
        """The machines whose state has been set against the plant file since it was restored."""

    def process(self, records: Sequence[Record]) -> list[Record]:
        outputs: list[Record | Question] = []
        for record in records:
            try:
                output = self._take(record)
            except RefusedError as refusal:
                output = reject(self, record, str(refusal))
            if output:
                outputs.append(output)
        return self._forecaster.answer(outputs)

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        super().restore(machine, snapshot)
        self._following.discard(machine)

    def serving(self, machine: str) -> Serving | None:
        """For the host to read, which holds the models that this names."""
        state = self._states.get(machine)
        return state.serving if state else None

    def _take(self, record: Record) -> Record | Question | None:
        machine = self._plant.machines.get(record.machine)
        if machine is None:
            raise RefusedError(f"the plant file has no machine {record.machine!r}")
        state = self._states.get(record.machine)
        if state is None:
            state = self._states[record.machine] = InferenceState()
        if record.machine not in self._following:
            self._following.add(record.machine)
            state.follow_plant_file(machine)
        seq = next_seq(state.seq, record.seq)
        output: Record | None
        if isinstance(record, (Window, Pass, Gap)):
            if record.seq <= state.high_water:
                return None
            output = state.stamp(record, machine.live, seq)
            state.high_water = record.seq
        elif isinstance(record, Lost):
            output = state.stamp(state.gap_until(record, machine), machine.live, seq)
        elif isinstance(record, Command):
            if 0 < record.seq <= state.high_water:
                return None
            state.high_water = max(state.high_water, record.seq)
            output = state.obey(cast(AnyCommand, record), seq)
            if output is None:
                return None
        else:
            state.clock_ns = record.time_ns
            output = Tick(record.machine, seq, record.time_ns)
        state.seq = seq
        if not isinstance(output, Prediction):
            return output
        settings = state.tools.catalogue.settings(output.edge.tool)
        return self._forecaster.take(state.serving, output, machine, settings)
