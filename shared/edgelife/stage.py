"""What a host asks of a stage, and the parts of that which all stages share."""

from collections.abc import Sequence
from typing import ClassVar, Generic, Protocol, TypeVar

from edgelife import wire
from edgelife.errors import UserError
from edgelife.messages import DeadLetter, Record
from edgelife.topics import Topic
from edgelife.versioning import UnknownVersionError, Upgrade, Versioned

State = TypeVar("State")


class Stage(Protocol):
    """Records in, records out. It has no I/O, clock or randomness of its own.

    What comes out for a machine depends only on that machine's records and their order, never on
    how they were batched or when a snapshot was taken. A host relies on that: after a crash it
    restores a snapshot and feeds the log again, and readers drop the repeats by their numbers.
    """

    name: ClassVar[str]
    reads: ClassVar[Topic]
    writes: ClassVar[tuple[Topic, ...]]

    def process(self, records: Sequence[Record]) -> list[Record]:
        """Never raises for a bad record: it answers with `reject`, and changes no state."""

    def snapshot(self, machine: str) -> bytes | None:
        """The machine's state, without raw samples; None if it has none."""

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        """Replaces the machine's state. None forgets the machine."""

    def oldest_needed(self, machine: str) -> int | None:
        """The `seq` of the oldest input that is held in memory but left out of the snapshot.

        After a restore, the stage is given the machine's records again from that one on.
        """


def reject(stage: Stage, record: Record, reason: str) -> DeadLetter:
    return DeadLetter(
        record.machine,
        record.seq,
        record.time_ns,
        stage.name,
        stage.reads.name,
        reason,
        wire.encode(record),
    )


class SnapshotFormat(Versioned[State]):
    """One stage's state as bytes. A Struct in a union there needs a `tag` that is spelled out."""

    def __init__(self, stage: str, state: type[State], upgrades: Sequence[Upgrade] = ()) -> None:
        super().__init__(state, upgrades)
        self._stage = stage

    def decode(self, payload: bytes) -> State:
        try:
            return super().decode(payload)
        except UnknownVersionError as error:
            raise UserError(
                f"the {self._stage} stage's saved state has {error}; upgrade edgelife"
            ) from error
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(
                f"the {self._stage} stage's saved state is damaged ({error}); "
                "restore the state folder's spool.db from a backup, or move it away"
            ) from error


class WholeSnapshots(Generic[State]):
    """Saving and restoring, for a stage whose snapshots leave out nothing that it knows."""

    def __init__(self, snapshot_format: SnapshotFormat[State]) -> None:
        self._format = snapshot_format
        self._states: dict[str, State] = {}

    def snapshot(self, machine: str) -> bytes | None:
        state = self._states.get(machine)
        return None if state is None else self._format.encode(state)

    def restore(self, machine: str, snapshot: bytes | None) -> None:
        self._states.pop(machine, None)
        if snapshot:
            self._states[machine] = self._format.decode(snapshot)

    def oldest_needed(self, machine: str) -> int | None:
        return None
