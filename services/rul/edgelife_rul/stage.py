"""The rul stage: predictions and inspections in; estimates, statuses and events out."""

from collections.abc import Sequence
from typing import ClassVar

from edgelife.messages import Lost, Outcome, Prediction, Record, SecondDaq, Tick
from edgelife.plant import Plant
from edgelife.stage import SnapshotFormat, WholeSnapshots, reject
from edgelife.topics import ESTIMATES, EVENTS, PREDICTIONS, STATUS, Topic
from edgelife_rul.alarms.announcing import Announcer
from edgelife_rul.deciding import Decider
from edgelife_rul.machine import RulState
from edgelife_rul.upgrading import from_version_1

_SNAPSHOT = SnapshotFormat("rul", RulState, [from_version_1])


class RulStage(WholeSnapshots[RulState]):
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
                state = self._states[record.machine] = RulState(record.time_ns)
            announcer = Announcer(state, self._plant.name, not machine.live, record, outputs)
            decider = Decider(state, machine, announcer)
            if isinstance(record, Lost):
                decider.lose()
            if record.seq <= state.high_water:
                continue
            state.high_water, latest[record.machine] = record.seq, record
            if isinstance(record, Prediction):
                decider.predict(record)
            elif isinstance(record, Outcome):
                decider.obey(record)
            elif isinstance(record, Tick):
                decider.tick(record)
            elif isinstance(record, SecondDaq):
                decider.see_second_daq()
            decider.conclude()
        return outputs + [self._states[name].status(cause) for name, cause in latest.items()]
