"""What the services in one process share: the plant, a link to its logs, and a supervisor."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import cast

from edgelife import wire
from edgelife.errors import BadRecordError, OutageError
from edgelife.host.consuming import DEAD_LETTER_LIMIT
from edgelife.host.kafka_reading import read_topic
from edgelife.host.link import KafkaLink, SpoolLink, link_to
from edgelife.host.pipeline import Pipeline
from edgelife.host.ports import Outputs
from edgelife.host.spool import Spool
from edgelife.messages import Event
from edgelife.plant import Plant
from edgelife.topics import EVENTS
from edgelife_cli.supervising import Supervisor

Source = Callable[[Spool, Pipeline, threading.Event], None]
"""Fills the spool through the pipeline, in a thread, until it runs out or the event is set."""


@dataclass
class Process:
    plant: Plant
    link: KafkaLink | SpoolLink
    stack: AsyncExitStack
    """Closed after the supervisor has stopped everything."""
    supervisor: Supervisor = field(default_factory=Supervisor)
    listeners: list[Callable[[Outputs], None]] = field(default_factory=list)
    """Told of everything that this process's stages have written."""
    source: asyncio.Task[None] | None = None
    until_done: bool = False
    dead_letter_limit: int = DEAD_LETTER_LIMIT

    def is_done(self) -> bool:
        """Whether to finish once the spool is empty."""
        return self.until_done and (self.source is None or self.source.done())

    def tell(self, outputs: Outputs) -> None:
        for listener in self.listeners:
            listener(outputs)

    def on_own_event(self, listener: Callable[[Event], None]) -> None:
        def pass_on(outputs: Outputs) -> None:
            for event in outputs.get(EVENTS, ()):
                listener(cast(Event, event))

        self.listeners.append(pass_on)

    def on_any_event(self, listener: Callable[[Event], None]) -> None:
        """Of the whole plant, from now on. Those that come during an outage are missed."""
        if isinstance(self.link, KafkaLink):
            self.supervisor.chore(_overhear(self.link, listener))
        else:
            self.on_own_event(listener)


async def _overhear(link: KafkaLink, listener: Callable[[Event], None]) -> None:
    while True:
        with suppress(OutageError):
            async for record in read_topic(link.broker, EVENTS, past=False, future=True):
                with suppress(BadRecordError):
                    listener(cast(Event, wire.decode(EVENTS, record.value or b"")))
        await asyncio.sleep(5)


@asynccontextmanager
async def running(plant: Plant) -> AsyncIterator[Process]:
    """The block starts services; leaving it runs them until they are done, or are stopped."""
    async with link_to(plant) as link, AsyncExitStack() as stack:
        process = Process(plant, link, stack)
        try:
            yield process
            gc.freeze()  # or every full collection stalls for 50 ms on modules and the plant
            await process.supervisor.wait()
        finally:
            await process.supervisor.shut_down()
