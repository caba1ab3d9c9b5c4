"""An aiokafka consumer of `signals` that does nothing with them, fetching as edgelife does."""

import asyncio
import sys
from pathlib import Path

from aiokafka import AIOKafkaConsumer

from edgelife.host.kafka import topic_name
from edgelife.host.kafka_reading import GATHERING
from edgelife.plant import load_plant
from edgelife.topics import SIGNALS


async def consume(plant):
    async with AIOKafkaConsumer(
        topic_name(plant, SIGNALS),
        bootstrap_servers=plant.kafka.brokers,
        group_id=f"{plant.name}.bare",
        auto_offset_reset="earliest",
        fetch_max_bytes=16 * 2**20,
        **GATHERING[SIGNALS],
    ) as consumer:
        while True:
            await consumer.getmany(timeout_ms=300)


if __name__ == "__main__":
    asyncio.run(consume(load_plant(Path(sys.argv[1]))))
