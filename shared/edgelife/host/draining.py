"""Emptying the spool: into Kafka, or with no broker, into the stages of this process."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress

from filelock import FileLock, Timeout

from edgelife import wire
from edgelife.host import health
from edgelife.host.kafka import Broker, Publisher
from edgelife.host.pipeline import parcels
from edgelife.host.ports import Batch, Checkpoint, Lane, Outputs, Snapshot
from edgelife.host.spool import Spool
from edgelife.topics import DEAD_LETTERS, STATUS, WINDOWS

_LANE = Lane(WINDOWS, 0)
_LOOK_S = 0.1
"""How soon a record is noticed when another process appends it."""
_GATHER_S = 0.05
_FULL_SEND_BYTES = 2**22
"""After a smaller send, records gather for a moment: each send costs every reader milliseconds."""


def try_lock(lock: FileLock) -> bool:
    with suppress(Timeout):
        return lock.is_locked or bool(lock.acquire(blocking=False))
    return False


def _doorbell(spool: Spool) -> asyncio.Event:
    loop, bell = asyncio.get_running_loop(), asyncio.Event()
    spool.on_append = lambda: loop.call_soon_threadsafe(bell.set)
    return bell


async def forward(
    spool: Spool, broker: Broker, stop: asyncio.Event, drain: Callable[[], bool]
) -> None:
    """Sends until `stop` is set, or until `drain()` holds and the spool is empty.

    Of the processes that share a spool, one sends for all, and another takes over if it dies.
    """
    bell, lock = _doorbell(spool), spool.lock("drain")

    async def attempt() -> None:
        await broker.prepare()
        async with aclosing(Publisher(broker)) as publisher:
            while not stop.is_set():
                bell.clear()
                draining = drain()
                entries = (
                    await asyncio.to_thread(spool.read, 0) if draining or try_lock(lock) else []
                )
                if entries and try_lock(lock):
                    await publisher.send([parcel for _, parcel in entries])
                    await asyncio.to_thread(spool.discard, entries[-1][0] + 1)
                    if sum(len(parcel.payload) for _, parcel in entries) < _FULL_SEND_BYTES:
                        await health.pause(stop, _GATHER_S)
                elif draining and not entries:
                    return
                else:
                    await health.pause(bell, _LOOK_S)
                health.beat("forwarder")

    try:
        await health.through_outages("forwarder", attempt, stop)
    finally:
        lock.release()


class SpoolLog:
    """The spool as inlet and store of a one-process run. Whoever opens it holds the drain lock.

    `keep` is given every batch of outputs before any checkpoint of them is saved. It must be
    idempotent, since a crash between the two repeats the batch.
    """

    def __init__(
        self,
        spool: Spool,
        stages: Sequence[str],
        keep: Callable[[Outputs], None],
        checkpoint_s: float,
    ) -> None:
        self.checkpoint_s = checkpoint_s
        self._spool, self._stages, self._keep = spool, stages, keep
        self._bell = _doorbell(spool)
        self._next: int | None = None

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["SpoolLog"]:
        self._next = None
        yield self

    async def poll(self) -> Batch:
        if self._next is None:
            return Batch(assigned=[_LANE])
        self._bell.clear()
        entries = await asyncio.to_thread(self._spool.read, self._next, WINDOWS)
        if not entries:
            await health.pause(self._bell, _LOOK_S)
            return Batch()
        self._next = entries[-1][0] + 1
        return Batch({_LANE: [(position, parcel.payload) for position, parcel in entries]})

    async def seek(self, positions: Mapping[Lane, int | None]) -> None:
        """Whatever is still in the spool is still needed."""
        self._next = 0

    async def commit(self, positions: Mapping[Lane, int]) -> None:
        await asyncio.to_thread(self._spool.discard, positions[_LANE], WINDOWS)

    def carries(self, lane: Lane, machine: str) -> bool:
        return True

    async def restore(self, lanes: Sequence[Lane]) -> Mapping[Lane, Checkpoint]:
        snapshots = [each for stage in self._stages for each in self._spool.snapshots(stage)]
        return {_LANE: Checkpoint(None, snapshots)}

    async def write(self, outputs: Outputs, checkpoints: Mapping[Lane, Checkpoint]) -> None:
        await asyncio.to_thread(self._write, outputs, checkpoints.get(_LANE, Checkpoint(None)))

    def _write(self, outputs: Outputs, checkpoint: Checkpoint) -> None:
        if outputs:
            self._keep(outputs)
        statuses = [
            Snapshot(STATUS.name, status.machine, 0, wire.encode(status))
            for status in outputs.get(STATUS, ())
        ]
        dead = parcels({DEAD_LETTERS: outputs.get(DEAD_LETTERS, [])})
        self._spool.write(dead, [*statuses, *checkpoint.snapshots])
