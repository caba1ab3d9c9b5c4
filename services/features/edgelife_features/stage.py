"""The features stage: blocks of samples in, windows of features out."""

from collections.abc import Sequence
from typing import ClassVar

from edgelife.errors import BadRecordError
from edgelife.messages import Record
from edgelife.plant import Plant
from edgelife.stage import SnapshotFormat, reject
from edgelife.topics import SIGNALS, WINDOWS, Topic
from edgelife_features.feeding import Feed, FeedState
from edgelife_features.upgrading import from_version_1

_SNAPSHOT = SnapshotFormat("features", FeedState, [from_version_1])


class FeaturesStage:
    name: ClassVar[str] = "features"
    reads: ClassVar[Topic] = SIGNALS
    writes: ClassVar[tuple[Topic, ...]] = (WINDOWS,)

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._machines: dict[str, Feed] = {}
        # The host may add a machine to the plant after it has restored that machine's state.
        self._restored: dict[str, FeedState] = {}

    def process(self, records: Sequence[Record]) -> list[Record]:
        outputs: list[Record] = []
        for record in records:
            try:
                outputs += self._machine(record.machine).take(record)
            except BadRecordError as error:
                outputs.append(reject(self, record, str(error)))
        return outputs

    def snapshot(self, machine: str) -> bytes | None:
        state = self._state(machine)
        if state is None or not state.feeders.seen.highest:
            return None
        return _SNAPSHOT.encode(state.without_samples())

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        self._machines.pop(machine, None)
        self._restored.pop(machine, None)
        if snapshot is not None:
            self._restored[machine] = _SNAPSHOT.decode(snapshot)

    def oldest_needed(self, machine: str) -> int | None:
        state = self._state(machine)
        paths = state.paths if state else []
        held = (path.intake.oldest_held_seq for path in paths)
        return min((seq for seq in held if seq is not None), default=None)

    def _state(self, name: str) -> FeedState | None:
        return self._machines[name].state if name in self._machines else self._restored.get(name)

    def _machine(self, name: str) -> Feed:
        if name not in self._machines:
            if name not in self._plant.machines:
                raise BadRecordError(f"the plant file has no machine {name!r}")
            state = self._restored.pop(name, None) or FeedState()
            self._machines[name] = Feed(name, self._plant.machines[name], state)
        return self._machines[name]
