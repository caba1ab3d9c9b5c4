"""A Faust app that only reads, and the one private part of Faust that this needs.

It runs in Faust's client-only mode, which joins no consumer group. So every replica reads every
partition from its start, waits for no rebalance after a crash, and leaves nothing on the broker.
"""

import asyncio
from contextlib import suppress

import faust
from faust.app.base import BootStrategy
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer

from edgelife.host.kafka import Broker


class _ReadOnly(BootStrategy):
    enable_kafka_producer = False


class _StatusApp(faust.App):
    BootStrategy = _ReadOnly
    client_only = True

    async def on_first_start(self) -> None:
        """Faust would make folders for tables here, and this app has none."""


class _Consumer(Consumer):
    class _Thread(AIOKafkaConsumerThread):
        async def on_thread_stop(self) -> None:
            """Stopped while the broker is away, aiokafka lets a cancellation of its own escape."""
            with suppress(asyncio.CancelledError):
                await super().on_thread_stop()

    def _new_consumer_thread(self) -> AIOKafkaConsumerThread:
        """Private to Faust, which has no setting for the class of this thread."""
        return self._Thread(self, loop=self.loop, beacon=self.beacon)


def reading_app(broker: Broker, service: str) -> faust.App:
    settings = broker.settings
    credentials = None
    if "sasl_mechanism" in settings:
        credentials = faust.SASLCredentials(
            username=settings["sasl_plain_username"],
            password=settings["sasl_plain_password"],
            mechanism=settings["sasl_mechanism"],
            ssl_context=settings.get("ssl_context"),
        )
    app = _StatusApp(
        f"edgelife.{broker.plant.name}.{service}",
        broker=[f"kafka://{each.strip()}" for each in settings["bootstrap_servers"].split(",")],
        broker_client_id=settings["client_id"],
        broker_credentials=credentials,
        ssl_context=settings.get("ssl_context"),
        broker_request_timeout=settings["request_timeout_ms"] / 1000,
        consumer_auto_offset_reset="earliest",
        env_prefix="EDGELIFE_FAUST",  # or else a stray BROKER_URL would overrule the plant file
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=1024,
        stream_wait_empty=False,
        topic_allow_declare=False,
        web_enabled=False,
        loop=asyncio.get_running_loop(),
    )
    app.transport.Consumer = _Consumer  # type: ignore[misc]
    return app
