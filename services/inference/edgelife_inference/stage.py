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
from edgelife_inference.edges.ledger import RefusedError
from edgelife_inference.machine import MachineState
from edgelife_inference.models.forecaster import Forecaster, Models, Question
from edgelife_inference.models.serving import Serving

_SNAPSHOT = SnapshotFormat("inference", MachineState)


class InferenceStage(WholeSnapshots[MachineState]):
    """Gives exactly one output for each new input, so its numbering never depends on a model."""

    name: ClassVar[str] = "inference"
    reads: ClassVar[Topic] = WINDOWS
    writes: ClassVar[tuple[Topic, ...]] = (PREDICTIONS,)

    def __init__(self, plant: Plant, models: Models) -> None:
        super().__init__(_SNAPSHOT)
        self._plant = plant
        self._forecaster = Forecaster(models)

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
            state = self._states[record.machine] = MachineState()
        seq = next_seq(state.seq, record.seq)
        output: Record
        if isinstance(record, (Window, Pass, Gap)):
            if record.seq <= state.high_water:
                return None
            output = state.stamp(record, machine, seq)
            state.high_water = record.seq
        elif isinstance(record, Lost):
            output = state.stamp(state.gap_until(record, machine), machine, seq)
        elif isinstance(record, Command):
            if state.has_seen(record) or 0 < record.seq <= state.high_water:
                return None
            state.high_water = max(state.high_water, record.seq)
            output = state.obey(cast(AnyCommand, record), machine, seq)
        else:
            output = Tick(record.machine, seq, record.time_ns)
        state.seq = seq
        if not isinstance(output, Prediction):
            return output
        return self._forecaster.take(state.serving, output, machine, machine.tool(output.edge.tool))
