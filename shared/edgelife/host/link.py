"""A way into a plant's logs from outside its stages, whether it has a broker or not."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from edgelife import wire
from edgelife.errors import BadRecordError
from edgelife.host.kafka import Broker, Publisher, partition_for
from edgelife.host.kafka_reading import read_topic
from edgelife.host.pipeline import parcels
from edgelife.host.ports import Parcel
from edgelife.host.spool import Spool
from edgelife.messages import Record, Status
from edgelife.plant import Plant
from edgelife.topics import STATUS, WINDOWS, Topic


class Link(ABC):
    """Every method raises OutageError if the broker or the disk is away."""

    async def send(self, records: Sequence[Record]) -> None:
        """Puts commands or ticks into their machines' logs, durably."""
        await self.post(parcels({WINDOWS: list(records)}))

    @abstractmethod
    async def post(self, parcels: Sequence[Parcel]) -> None: ...

    @abstractmethod
    def payloads(self, topic: Topic, machine: str | None = None) -> AsyncIterator[bytes]:
        """What the topic holds now; for one machine, at least what it holds of that one."""

    async def records(self, topic: Topic, machine: str | None = None) -> AsyncIterator[Record]:
        async for payload in self.payloads(topic, machine):
            with suppress(BadRecordError):
                record = wire.decode(topic, payload)
                if machine in (None, record.machine):
                    yield record

    async def statuses(self, machine: str | None = None) -> dict[str, Status]:
        latest: dict[str, Status] = {}
        async for status in self.records(STATUS, machine):
            assert isinstance(status, Status)
            if status.seq >= latest.get(status.machine, status).seq:
                latest[status.machine] = status
        return latest


class KafkaLink(Link):
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.publisher = Publisher(broker)

    async def post(self, parcels: Sequence[Parcel]) -> None:
        await self.publisher.send(parcels)

    async def payloads(self, topic: Topic, machine: str | None = None) -> AsyncIterator[bytes]:
        await self.broker.prepare()
        only = None if machine is None else [partition_for(machine, self.broker.partitions)]
        async for record in read_topic(self.broker, topic, only):
            yield record.value or b""


class SpoolLink(Link):
    def __init__(self, spool: Spool) -> None:
        self.spool = spool

    async def post(self, parcels: Sequence[Parcel]) -> None:
        await asyncio.to_thread(self.spool.write, parcels)

    async def payloads(self, topic: Topic, machine: str | None = None) -> AsyncIterator[bytes]:
        if topic is STATUS:
            for snapshot in self.spool.snapshots(STATUS.name):
                yield snapshot.state
        position = 0
        while entries := self.spool.read(position, topic):
            position = entries[-1][0] + 1
            for _, parcel in entries:
                yield parcel.payload


@asynccontextmanager
async def link_to(plant: Plant) -> AsyncIterator[KafkaLink | SpoolLink]:
    link = KafkaLink(Broker(plant)) if plant.kafka else SpoolLink(Spool(plant.state))
    try:
        yield link
    finally:
        if isinstance(link, KafkaLink):
            await link.publisher.aclose()
        else:
            link.spool.close()
