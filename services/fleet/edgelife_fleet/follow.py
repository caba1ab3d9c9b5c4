"""The Faust app that keeps a replica's view in step with the `status` topic.

It runs in Faust's client-only mode, which joins no consumer group. So every replica reads every
partition from its start, waits for no rebalance after a crash, and leaves nothing on the broker.
"""

import asyncio
import logging
from contextlib import aclosing, suppress
from functools import partial
from typing import cast

import faust
from faust.app.base import BootStrategy
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import Message

from edgelife import wire
from edgelife.errors import BadRecordError, OutageError
from edgelife.host import health, metrics
from edgelife.host.consuming import DEAD_LETTER_LIMIT
from edgelife.host.kafka import Broker, Publisher, patiently
from edgelife.host.ports import Parcel
from edgelife.messages import SECOND_NS, DeadLetter, Status
from edgelife.plant import Plant
from edgelife.topics import DEAD_LETTERS, STATUS
from edgelife_fleet.view import PlantView

SERVICE = "fleet"
_STOP_WAIT_S = 5
_PROBE_S = 10

log = logging.getLogger(__name__)


async def follow(plant: Plant, view: PlantView) -> None:
    """Runs until cancelled, through any outage of the broker."""
    for talkative in ("faust", "mode", __name__):  # Faust logs under its subclasses' module
        logging.getLogger(talkative).setLevel(logging.WARNING)
    attempt = partial(_run_app, Broker(plant), view)
    await health.through_outages(SERVICE, attempt, asyncio.Event())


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
        return self._Thread(self, loop=self.loop, beacon=self.beacon)


def _build_app(broker: Broker) -> faust.App:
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
        f"edgelife.{broker.plant.name}.{SERVICE}",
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


async def _run_app(broker: Broker, view: PlantView) -> None:
    await broker.prepare()
    app = _build_app(broker)
    # Without acks Faust keeps no offsets, which with no group to commit to would only pile up.
    stream = app.stream(app.topic(broker.name(STATUS), acks=False), enable_acks=False)
    app.topics.add(cast(faust.TopicT, stream.channel))
    # `app.start_client` takes these two steps last, and drops whatever it has fetched by then.
    await app.topics.on_client_only_start()
    app.flow_control.resume()
    reading = asyncio.create_task(_read(stream, broker, view))
    try:
        async with patiently("starting Faust"):
            await app.start()
        while not (app.crashed or reading.done()):
            health.beat(SERVICE)
            await asyncio.wait([reading], timeout=_PROBE_S)
            await broker.probe()  # with every broker down, Faust just fetches nothing
        cause = reading.exception() if reading.done() else app.crash_reason
        raise OutageError(f"Faust stopped reading statuses: {cause!r}")
    finally:
        reading.cancel()
        await asyncio.wait([reading, asyncio.create_task(app.stop())], timeout=_STOP_WAIT_S)


async def _read(stream: faust.StreamT[bytes], broker: Broker, view: PlantView) -> None:
    read = metrics.RECORDS_READ.labels(SERVICE, STATUS.name)
    unusable = 0
    async with aclosing(Publisher(broker)) as publisher:
        async for event in stream.events():
            read.inc()
            if event.message.value is None:
                continue  # Someone has deleted a machine's status from the topic.
            try:
                status = wire.decode(STATUS, event.message.value)
            except BadRecordError as error:
                metrics.DEAD_LETTERS.labels(SERVICE).inc()
                # Reading takes nothing out of this topic, so a flood need not be copied whole.
                if (unusable := unusable + 1) <= DEAD_LETTER_LIMIT:
                    await _set_aside(event.message, str(error), publisher)
            else:
                assert isinstance(status, Status)
                view.update(status)


async def _set_aside(message: Message, reason: str, publisher: Publisher) -> None:
    """The letter is made from the record alone, so every replica's copy of it is the same."""
    log.warning("%s set a status aside: %s", SERVICE, reason)
    time_ns = max(0, round(message.timestamp * SECOND_NS))
    payload = message.value or b""
    letter = DeadLetter("", message.offset, time_ns, SERVICE, STATUS.name, reason, payload)
    try:
        await publisher.send([Parcel(DEAD_LETTERS, "", wire.encode(letter))])
    except OutageError as outage:
        log.warning("%s could not keep the dead letter: %s", SERVICE, outage)
