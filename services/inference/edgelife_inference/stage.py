"""The inference stage: merges each machine's log, and runs the models across machines."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, cast

from msgspec.structs import replace

from edgelife import messages as m
from edgelife.messages import Record
from edgelife.plant import Plant
from edgelife.stage import SnapshotFormat, WholeSnapshots, reject
from edgelife.topics import PREDICTIONS, WINDOWS, Topic
from edgelife_inference.edges.refusal import RefusedError
from edgelife_inference.machine import InferenceState, Observed
from edgelife_inference.models.forecaster import Forecaster, Models, Question
from edgelife_inference.models.serving import Serving
from edgelife_inference.upgrading import from_version_1

_SNAPSHOT = SnapshotFormat("inference", InferenceState, [from_version_1])


class InferenceStage(WholeSnapshots[InferenceState]):
    """Which outputs it gives, and so their numbering, never depends on a model."""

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
                outputs += self._take(record)
            except RefusedError as refusal:
                outputs.append(reject(self, record, str(refusal)))
        return self._forecaster.answer(outputs)

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        super().restore(machine, snapshot)
        self._following.discard(machine)

    def serving(self, machine: str) -> Serving | None:
        """For the host to read, which holds the models that this names."""
        state = self._states.get(machine)
        return state.serving if state else None

    def _take(self, record: Record) -> Iterator[Record | Question]:
        machine = self._plant.machines.get(record.machine)
        if machine is None:
            raise RefusedError(f"the plant file has no machine {record.machine!r}")
        state = self._states.get(record.machine)
        if state is None:
            state = self._states[record.machine] = InferenceState()
        if record.machine not in self._following:
            self._following.add(record.machine)
            state.follow_plant_file(machine)
        is_from_source = record.seq and not isinstance(record, m.Tick | m.HighWater)
        standing = state.feeders.judge(record, machine) if is_from_source else "next"
        if standing in ("repeat", "rival"):
            return
        watching = state.watching
        if standing == "takeover" and machine.live:
            start_ns = record.start_ns if isinstance(record, Observed) else record.time_ns
            watching.restart(start_ns, state.tools)
        if isinstance(record, Observed):
            for observed in state.observe(record, machine.live):
                prediction = state.stamp(observed, _next_seq(state, record))
                settings = state.tools.catalogue.settings(prediction.edge.tool)
                yield self._forecaster.take(state.serving, prediction, machine, settings)
        elif isinstance(record, m.Command):
            before = state.seq
            if outcome := state.obey(cast(m.AnyCommand, record), _next_seq(state, record)):
                yield outcome
            else:
                state.seq = before
        elif isinstance(record, m.Tick):
            watching.clock.tick(record.time_ns)
            if state.feeders.tick(machine):
                yield m.SecondDaq(record.machine, _next_seq(state, record), record.time_ns)
            yield replace(record, seq=_next_seq(state, record))
        elif isinstance(record, m.SecondDaq):
            yield replace(record, seq=_next_seq(state, record))
        elif isinstance(record, m.HighWater):
            state.seq = max(state.seq, record.seq)
        elif isinstance(record, m.ClockSet):
            watching.set_clock(record.by_ns, state.tools)
        elif isinstance(record, m.Lost) and machine.live:
            watching.lose_records(state.tools)


def _next_seq(state: InferenceState, cause: Record) -> int:
    """No number is below its cause's time in microseconds, or what the history has seen.

    Numbers then go on rising even if this state is lost, or an old one is restored.
    """
    state.seq = m.next_seq(state.seq, cause.time_ns // 1000)
    return state.seq
