"""A stage's outputs and checkpoints on Kafka."""

import asyncio
import struct
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from aiokafka import AIOKafkaProducer

from edgelife import wire
from edgelife.errors import OutageError
from edgelife.host.kafka import Broker, Publisher, partition_for, send_all
from edgelife.host.kafka_clients import patiently, started
from edgelife.host.kafka_reading import read_topic
from edgelife.host.pipeline import parcels
from edgelife.host.ports import Checkpoint, Lane, Outputs, Snapshot
from edgelife.messages import Record
from edgelife.topics import EVENTS, STATE

_POSITION_KEY = b"@position"
_OFFSET = struct.Struct(">q")


@asynccontextmanager
async def kafka_store(broker: Broker, stage: str) -> AsyncIterator["KafkaStore"]:
    await broker.prepare()
    async with aclosing(Publisher(broker)) as publisher, AsyncExitStack() as writers:
        yield KafkaStore(broker, stage, publisher, writers)


class KafkaStore:
    """A lane's checkpoints, and its events with them, are written in transactions.

    Each lane has a transactional id of its own. Starting a producer under it shuts out a replica
    that has frozen with the lane, and settles whatever that one left open.
    """

    def __init__(
        self, broker: Broker, stage: str, publisher: Publisher, stack: AsyncExitStack
    ) -> None:
        self.checkpoint_s = broker.plant.checkpoint_s
        self._broker, self._stage, self._publisher, self._stack = broker, stage, publisher, stack
        self._writers: dict[Lane, AIOKafkaProducer] = {}

    async def restore(self, lanes: Sequence[Lane]) -> Mapping[Lane, Checkpoint]:
        await self._stack.aclose()
        self._writers = {}
        for failure in await asyncio.gather(*map(self._fence, lanes), return_exceptions=True):
            if failure:
                raise failure
        latest: dict[int, dict[bytes | None, bytes | None]] = {lane.partition: {} for lane in lanes}
        async for record in read_topic(self._broker, STATE[self._stage], latest):
            latest[record.partition][record.key] = record.value
        return {lane: self._checkpoint(latest[lane.partition]) for lane in lanes}

    async def write(self, outputs: Outputs, checkpoints: Mapping[Lane, Checkpoint]) -> None:
        if plain := {topic: records for topic, records in outputs.items() if topic is not EVENTS}:
            await self._publisher.send(parcels(plain))
        events = outputs.get(EVENTS, [])
        commits = (self._commit(lane, each, events) for lane, each in checkpoints.items())
        for failure in await asyncio.gather(*commits, return_exceptions=True):
            if failure:
                raise failure

    async def _fence(self, lane: Lane) -> None:
        producer = self._broker.producer(
            transactional_id=f"{self._broker.name(STATE[self._stage])}.{lane.partition}",
            transaction_timeout_ms=30_000,
        )
        starting = started(producer, self._broker.settings)
        self._writers[lane] = await self._stack.enter_async_context(starting)

    async def _commit(self, lane: Lane, checkpoint: Checkpoint, events: Sequence[Record]) -> None:
        broker, writer = self._broker, self._writers[lane]
        state = [
            (each.machine.encode(), _OFFSET.pack(each.offset) + each.state)
            for each in checkpoint.snapshots
        ]
        if checkpoint.position is not None:
            state.append((_POSITION_KEY, _OFFSET.pack(checkpoint.position)))
        sends = {(broker.name(STATE[self._stage]), lane.partition): state}
        for event in events:
            if partition_for(event.machine, broker.partitions) == lane.partition:
                pair = event.machine.encode(), wire.encode(event)
                sends.setdefault((broker.name(EVENTS), lane.partition), []).append(pair)
        # No abort on failure: the store is dropped, and the next producer's start aborts it.
        async with patiently("committing"):
            try:
                await writer.begin_transaction()
                await send_all(writer, sends)
                await writer.commit_transaction()
            except AssertionError as error:  # aiokafka's answer once its producer has failed
                raise OutageError(f"Kafka failed while committing: {error}") from error

    def _checkpoint(self, latest: dict[bytes | None, bytes | None]) -> Checkpoint:
        position = latest.get(_POSITION_KEY)
        snapshots = [
            Snapshot(self._stage, machine, _OFFSET.unpack_from(value)[0], value[_OFFSET.size :])
            for machine in list(self._broker.plant.machines)
            if (value := latest.get(machine.encode()))
        ]
        return Checkpoint(_OFFSET.unpack(position)[0] if position else None, snapshots)
