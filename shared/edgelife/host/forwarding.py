"""Empties the spool into Kafka."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from edgelife.host import health
from edgelife.host.kafka import Broker, Publisher
from edgelife.host.spool import LOOK_S, Spool, doorbell, try_lock

_GATHER_S = 0.05
_FULL_SEND_BYTES = 2**22
"""After a smaller send, records gather for a moment: each send costs every reader milliseconds."""


async def forward(
    spool: Spool, broker: Broker, stop: asyncio.Event, drain: Callable[[], bool]
) -> None:
    """Sends until `stop` is set, or until `drain()` holds and the spool is empty.

    Of the processes that share a spool, one sends for all, and another takes over if it dies.
    """
    bell, lock = doorbell(spool), spool.lock("drain")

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
                    await health.pause(bell, LOOK_S)
                health.beat("forwarder")

    try:
        await health.through_outages("forwarder", attempt, stop)
    finally:
        lock.release()
