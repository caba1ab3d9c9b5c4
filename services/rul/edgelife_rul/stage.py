"""The rul stage: predictions and inspections in; estimates, statuses and events out."""

from collections.abc import Sequence
from typing import ClassVar

from edgelife.messages import Lost, Outcome, Prediction, Record, Tick
from edgelife.plant import Plant
from edgelife.stage import SnapshotFormat, WholeSnapshots, reject
from edgelife.topics import ESTIMATES, EVENTS, PREDICTIONS, STATUS, Topic
from edgelife_rul.alarms.announcing import Announcer
from edgelife_rul.machine import MachineState
from edgelife_rul.turn import Turn

_SNAPSHOT = SnapshotFormat("rul", MachineState)


class RulStage(WholeSnapshots[MachineState]):
    """Outputs take the number of their cause. A batch ends with one status for each machine."""

    name: ClassVar[str] = "rul"
    reads: ClassVar[Topic] = PREDICTIONS
    writes: ClassVar[tuple[Topic, ...]] = (ESTIMATES, STATUS, EVENTS)

    def __init__(self, plant: Plant) -> None:
        super().__init__(_SNAPSHOT)
        self._plant = plant

    def process(self, records: Sequence[Record]) -> list[Record]:
        outputs: list[Record] = []
        latest: dict[str, Record] = {}
        for record in records:
            machine = self._plant.machines.get(record.machine)
            if machine is None:
                reason = f"the plant file has no machine {record.machine!r}"
                outputs.append(reject(self, record, reason))
                continue
            state = self._states.get(record.machine)
            if state is None:
                state = self._states[record.machine] = MachineState(record.time_ns)
            announcer = Announcer(state, self._plant.name, not machine.live, record, outputs)
            turn = Turn(state, machine, announcer)
            if isinstance(record, Lost):
                turn.lose()
            if record.seq <= state.high_water:
                continue
            state.high_water, latest[record.machine] = record.seq, record
            if isinstance(record, Prediction):
                turn.predict(record)
            elif isinstance(record, Outcome):
                turn.obey(record)
            elif isinstance(record, Tick):
                turn.tick(record)
        return outputs + [self._states[name].status(cause) for name, cause in latest.items()]
