"""The two sides of the consuming loop, each of which Kafka and SQLite implement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from edgelife.messages import Record
from edgelife.topics import Topic

Outputs = dict[Topic, list[Record]]


class Parcel(NamedTuple):
    """An encoded record, and where it is going."""

    topic: Topic
    machine: str
    payload: bytes


class Lane(NamedTuple):
    """One ordered log: a partition, or the spool."""

    topic: Topic
    partition: int


class Snapshot(NamedTuple):
    stage: str
    machine: str
    offset: int
    """The first offset that this state must be given again."""
    state: bytes


class Checkpoint(NamedTuple):
    position: int | None
    """Where to start reading after a crash; None for no change, or if never set."""
    snapshots: Sequence[Snapshot] = ()


class Batch(NamedTuple):
    entries: Mapping[Lane, Sequence[tuple[int, bytes]]] = {}
    """Offsets and payloads."""
    assigned: Sequence[Lane] | None = None
    """If set, these replace all lanes held so far, and nothing is read until `Inlet.seek`."""
    overtaken: Sequence[Lane] = ()
    """Lanes in which records were deleted before they could be read."""
    leaving: bool = False
    """The lanes are about to be shared out again. Save them now, and then poll."""


class Inlet(Protocol):
    """Like `Store`, it raises OutageError for any failure that may pass, and is then reopened."""

    async def poll(self) -> Batch:
        """Returns within about half a second."""

    async def seek(self, positions: Mapping[Lane, int | None]) -> None:
        """None is the lane's beginning."""

    async def commit(self, positions: Mapping[Lane, int]) -> None:
        """Nothing before these will be asked for again."""

    def carries(self, lane: Lane, machine: str) -> bool: ...


class Store(Protocol):
    checkpoint_s: float
    """How long a lane may go without a checkpoint, and so how much a crash replays."""

    async def restore(self, lanes: Sequence[Lane]) -> Mapping[Lane, Checkpoint]:
        """Takes the lanes over from whoever had them, and gives up all others."""

    async def write(self, outputs: Outputs, checkpoints: Mapping[Lane, Checkpoint]) -> None:
        """No checkpoint may be durable before the outputs are, nor an event without its own."""
