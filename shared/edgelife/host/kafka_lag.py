"""The lag gauge. It has a connection of its own, so it goes on while its consumer is stalled."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition

from edgelife.errors import OutageError
from edgelife.host import metrics
from edgelife.host.kafka import Broker
from edgelife.host.kafka_clients import patiently, started

EVERY_S = 5.0


class Lag:
    def __init__(self, broker: Broker, service: str) -> None:
        self._broker, self._service = broker, service
        self.positions: dict[TopicPartition, int | None] = {}
        """How far each partition has been dealt with; None where only the group knows."""

    def follow(self, partitions: Collection[TopicPartition]) -> None:
        """These are the service's partitions now, even if it then fails to start on them."""
        for gone in self.positions.keys() - partitions:
            with suppress(KeyError):
                metrics.LAG.remove(*self._labels(gone))
        self.positions = {each: self.positions.get(each) for each in partitions}

    async def keep_measuring(self) -> None:
        """Runs until cancelled."""
        broker = self._broker
        while True:
            await asyncio.sleep(EVERY_S)
            onlooker = broker.consumer(group_id=broker.group(self._service))
            with suppress(OutageError):
                async with started(onlooker):
                    while True:
                        async with patiently("measuring lag"):
                            await self._measure(onlooker)
                        await asyncio.sleep(EVERY_S)

    async def _measure(self, onlooker: AIOKafkaConsumer) -> None:
        positions = dict(self.positions)
        for partition, end in (await onlooker.end_offsets(list(positions))).items():
            position = positions[partition]
            if position is None:
                position = await onlooker.committed(partition) or 0
            if partition in self.positions:
                metrics.LAG.labels(*self._labels(partition)).set(
                    max(0, end - (self.positions[partition] or position))
                )

    def _labels(self, partition: TopicPartition) -> tuple[str, str, str]:
        return self._service, self._broker.topic(partition.topic).name, str(partition.partition)
