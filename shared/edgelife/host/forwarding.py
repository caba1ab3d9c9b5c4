"""Empties the spool into Kafka, and offers a way past the spool while the broker keeps up."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import aclosing, asynccontextmanager, suppress

from edgelife.errors import OutageError, UserError
from edgelife.host import health
from edgelife.host.kafka import Broker, Publisher
from edgelife.host.ports import Parcel
from edgelife.host.spool import LOOK_S, Spool, doorbell, try_lock

_GATHER_S = 0.05
_FULL_SEND_BYTES = 2**22
"""After a smaller send, records gather for a moment: each send costs every reader milliseconds."""
_SHUT_S = 10.0
"""After a send past the spool has failed. Otherwise a slow link would carry everything twice."""


async def forward(
    spool: Spool, broker: Broker, stop: asyncio.Event, drain: Callable[[], bool]
) -> None:
    """Sends until `stop` is set, or until `drain()` holds and the spool is empty.

    Of the processes that share a spool, one sends for all, and another takes over if it dies.
    """
    bell, lock = doorbell(spool), spool.lock("drain")

    async def attempt() -> None:
        await broker.prepare()
        async with aclosing(Publisher(broker)) as publisher, way_past(spool, publisher):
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
                    await health.pause(bell, LOOK_S)
                health.beat("forwarder")

    try:
        await health.through_outages("forwarder", attempt, stop)
    finally:
        lock.release()


@asynccontextmanager
async def way_past(spool: Spool, publisher: Publisher) -> AsyncIterator[None]:
    """A send that is too slow goes on, and the spool's copy follows it as a repeat."""
    loop, closed, opens_s = asyncio.get_running_loop(), spool.send_past, 0.0
    sending: set[asyncio.Task[object] | None] = set()

    async def send(parcels: Sequence[Parcel]) -> bool:
        if spool.send_past is closed:
            return False
        sending.add(task := asyncio.current_task())
        try:
            await publisher.send(parcels)
        except (OutageError, UserError):
            return False  # it is reported when the spool's copy fails too
        finally:
            sending.remove(task)
        return True

    def send_past(parcels: Sequence[Parcel], wait_s: float) -> bool:
        nonlocal opens_s
        if time.monotonic() < opens_s:
            return False
        with suppress(TimeoutError, CancelledError):
            if asyncio.run_coroutine_threadsafe(send(parcels), loop).result(wait_s):
                return True
        opens_s = time.monotonic() + _SHUT_S
        return False

    spool.send_past = send_past
    try:
        yield
    finally:
        spool.send_past = closed
        for task in filter(None, sending):
            task.cancel()
