"""Reading topics: as a member of a service's group, or whole, as an onlooker."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from edgelife.host import metrics
from edgelife.host.kafka import Broker, partition_for, patiently, started
from edgelife.host.ports import Batch, Lane
from edgelife.topics import SIGNALS, Topic

_POLL_MS = 300
_MOST_RECORDS = 5000
_REPORT_S = 5.0
SIGNALS_FETCH = {
    "max_partition_fetch_bytes": 8 * 2**20,
    "fetch_min_bytes": 8 * 2**20,
    "fetch_max_wait_ms": 100,
}
"""A window takes many blocks, so they can come in few, large fetches."""


def _consumer(broker: Broker, **options: object) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        **broker.settings,
        enable_auto_commit=False,
        isolation_level="read_committed",
        fetch_max_bytes=16 * 2**20,
        **options,
    )


@asynccontextmanager
async def kafka_inlet(
    broker: Broker, service: str, topics: Sequence[Topic]
) -> AsyncIterator["KafkaInlet"]:
    await broker.prepare()
    consumer = _consumer(
        broker,
        group_id=f"edgelife.{broker.plant.name}.{service}",
        auto_offset_reset="none",  # or else what retention deleted would be skipped in silence
        session_timeout_ms=6000,  # the least that a broker allows by default
        heartbeat_interval_ms=1000,
        rebalance_timeout_ms=12000,
        **(SIGNALS_FETCH if SIGNALS in topics else {}),
    )
    async with started(consumer):
        inlet = KafkaInlet(broker, service, topics, consumer)
        consumer.subscribe([broker.name(topic) for topic in topics], listener=inlet)
        try:
            yield inlet
        finally:
            inlet.on_partitions_revoked(consumer.assignment())


class KafkaInlet(ConsumerRebalanceListener):  # type: ignore[misc]
    """The group shares the partitions out. Positions come from the store, not from the group."""

    def __init__(
        self, broker: Broker, service: str, topics: Sequence[Topic], consumer: AIOKafkaConsumer
    ) -> None:
        self._broker, self._service, self._consumer = broker, service, consumer
        self._topics = {broker.name(topic): topic for topic in topics}
        self._assigned: list[Lane] | None = None
        self._offered: list[Lane] | None = None
        self._reading = False
        self._unreported: dict[TopicPartition, int] = {}
        self._reported_s = self._checked_s = 0.0

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._assigned, self._reading, self._unreported = None, False, {}
        for partition in revoked:
            with suppress(KeyError):
                metrics.LAG.remove(*self._lag_labels(partition))

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        for partition in assigned:
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)
        self._assigned, self._reading = [self._lane(each) for each in assigned], False

    async def poll(self) -> Batch:
        if self._assigned is not None and self._assigned is not self._offered:
            self._offered = self._assigned
            return Batch(assigned=self._assigned)
        async with patiently("reading"):
            await self._check_connection()
            try:
                wait_ms = _POLL_MS if self._reading else 20
                fetched = await self._consumer.getmany(
                    timeout_ms=wait_ms, max_records=_MOST_RECORDS
                )
            except OffsetOutOfRangeError as error:
                return await self._skip_to_beginning(list(error.args[0]))
        if not self._reading:
            return Batch()
        for partition, records in fetched.items():
            behind = (self._consumer.highwater(partition) or 0) - records[-1].offset - 1
            metrics.LAG.labels(*self._lag_labels(partition)).set(max(0, behind))
        return Batch(
            {
                self._lane(partition): [(record.offset, record.value or b"") for record in records]
                for partition, records in fetched.items()
            }
        )

    async def seek(self, positions: Mapping[Lane, int | None]) -> None:
        wanted = {self._partition(lane): position for lane, position in positions.items()}
        if fresh := [partition for partition, position in wanted.items() if position is None]:
            async with patiently("finding the start of a topic"):
                wanted |= await self._consumer.beginning_offsets(fresh)
        if self._assigned is self._offered:
            for partition, position in wanted.items():
                self._consumer.seek(partition, position)
                self._consumer.resume(partition)
            self._reading = True

    async def commit(self, positions: Mapping[Lane, int]) -> None:
        """The group's offsets are only for the tools that watch a cluster's lag."""
        self._unreported |= {self._partition(lane): at for lane, at in positions.items()}
        if self._reading and time.monotonic() > self._reported_s + _REPORT_S:
            offsets, self._unreported, self._reported_s = self._unreported, {}, time.monotonic()
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(self._consumer.commit(offsets), 2)

    def carries(self, lane: Lane, machine: str) -> bool:
        return partition_for(machine, self._broker.partitions) == lane.partition

    async def _check_connection(self) -> None:
        """With every broker down a fetch just comes back empty, and all would seem well."""
        if time.monotonic() > self._checked_s + 3 * _REPORT_S:
            self._checked_s = time.monotonic()
            await self._consumer.topics()

    async def _skip_to_beginning(self, partitions: list[TopicPartition]) -> Batch:
        beginnings = await self._consumer.beginning_offsets(partitions)
        if not self._reading:
            return Batch()
        for partition, offset in beginnings.items():
            self._consumer.seek(partition, offset)
        return Batch(overtaken=[self._lane(each) for each in partitions])

    def _lane(self, partition: TopicPartition) -> Lane:
        return Lane(self._topics[partition.topic], partition.partition)

    def _partition(self, lane: Lane) -> TopicPartition:
        return TopicPartition(self._broker.name(lane.topic), lane.partition)

    def _lag_labels(self, partition: TopicPartition) -> tuple[str, str, str]:
        return self._service, self._topics[partition.topic].name, str(partition.partition)


async def read_topic(
    broker: Broker,
    topic: Topic,
    partitions: Iterable[int] | None = None,
    *,
    past: bool = True,
    future: bool = False,
) -> AsyncIterator[ConsumerRecord[bytes, bytes]]:
    """What is committed in the topic now, what comes from now on, or both."""
    await broker.prepare()
    numbers = range(broker.partitions) if partitions is None else partitions
    unread = [TopicPartition(broker.name(topic), number) for number in numbers]
    if not unread:
        return
    reset = "earliest" if past else "latest"
    async with started(
        _consumer(broker, auto_offset_reset=reset, fetch_max_wait_ms=100)
    ) as consumer:
        consumer.assign(unread)
        async with patiently(f"finding the end of {topic.name}"):
            ends = await consumer.end_offsets(unread)
        while unread:
            async with patiently(f"reading {topic.name}"):
                fetched = await consumer.getmany(*unread, timeout_ms=50)
                if not future:
                    # By position: the last offsets may be transaction markers, which never arrive.
                    unread = [each for each in unread if await consumer.position(each) < ends[each]]
            for records in fetched.values():
                for record in records:
                    yield record
