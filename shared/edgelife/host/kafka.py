"""Reaching the broker: names, client settings, topic creation, and sending in order."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAlreadyExistsError,
    for_code,
)
from aiokafka.helpers import create_ssl_context
from aiokafka.partitioner import murmur2

from edgelife.errors import OutageError, UserError
from edgelife.host.kafka_refusals import why_refused
from edgelife.host.ports import Parcel
from edgelife.plant import Plant
from edgelife.plant.hosting import Kafka
from edgelife.topics import EVENTS, MAX_MESSAGE_BYTES, SIGNALS, TOPICS, Topic
from edgelife.wire import CLOUD_EVENT_TYPE

REQUEST_TIMEOUT_S = 15
PATIENCE_S = 40
"""aiokafka retries some failures for ever, so every wait on it has this limit."""
_BATCH_BYTES = 1_000_000
"""But raw signals fill a whole message, since a request costs as much as a megabyte does."""
_EVENT_HEADERS = [("content-type", CLOUD_EVENT_TYPE.encode())]
"""Without it, a CloudEvents reader looks for the attributes in the headers."""


def topic_name(plant: Plant, topic: Topic) -> str:
    return f"edgelife.{plant.name}.{topic.name}"


@lru_cache(maxsize=2**14)
def partition_for(machine: str, partitions: int) -> int:
    """The same as Kafka's own clients choose for that key."""
    return int((murmur2(machine.encode()) & 0x7FFFFFFF) % partitions)


def client_settings(kafka: Kafka) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "bootstrap_servers": kafka.brokers,
        "client_id": "edgelife",
        "request_timeout_ms": REQUEST_TIMEOUT_S * 1000,
        "security_protocol": ("SASL_" if kafka.sasl else "")
        + ("SSL" if kafka.tls else "PLAINTEXT"),
    }
    if tls := kafka.tls:
        try:
            # With no password at all, OpenSSL would ask the terminal for an encrypted key's.
            settings["ssl_context"] = create_ssl_context(
                cafile=tls.ca, certfile=tls.certificate, keyfile=tls.key, password=""
            )
        except OSError as error:
            files = ", ".join(str(each) for each in (tls.ca, tls.certificate, tls.key) if each)
            raise UserError(
                f"kafka.tls: cannot load {files}: {error.strerror}; each must be a PEM file, "
                "and the key must be the certificate's own, with no passphrase"
            ) from error
    if sasl := kafka.sasl:
        settings["sasl_mechanism"] = sasl.mechanism
        settings["sasl_plain_username"] = sasl.username
        settings["sasl_plain_password"] = sasl.password.reveal()
    return settings


@asynccontextmanager
async def patiently(doing: str) -> AsyncIterator[None]:
    """Turns every way in which the broker can fail into an OutageError."""
    try:
        async with asyncio.timeout(PATIENCE_S):
            yield
    except MessageSizeTooLargeError as error:
        raise UserError(
            f"Kafka refused a record as too large while {doing}. A machine's state or pass may "
            f"have {MAX_MESSAGE_BYTES} bytes; use shorter passes, or models with fewer inputs"
        ) from error
    except (KafkaError, OSError) as error:
        raise OutageError(
            f"Kafka failed while {doing}: {str(error) or type(error).__name__}"
        ) from error


@asynccontextmanager
async def started(client: Any) -> AsyncIterator[Any]:
    """Any aiokafka client, for the length of the block."""
    try:
        await _start(client)
        yield client
    finally:
        await _close(client)


async def _start(client: Any) -> None:
    async with patiently("connecting"):
        try:
            await client.start()
        except KafkaConnectionError as error:
            if cause := await why_refused(_network_of(client)):
                raise OutageError(cause) from error
            raise


def _network_of(client: Any) -> Any:
    return getattr(client, "client", None) or client._client


async def _close(client: Any) -> None:
    """A producer that cannot flush never stops by itself, and would send its batch much later."""
    closing = asyncio.create_task(client.stop() if hasattr(client, "stop") else client.close())
    await asyncio.wait([closing], timeout=3)
    if not closing.done():
        if isinstance(client, AIOKafkaProducer) and client._sender.sender_task:
            client._sender.sender_task.cancel()
        closing.cancel()
        await asyncio.wait([closing], timeout=1)
        with suppress(KafkaError, OSError, AttributeError):
            await _network_of(client).close()
    if closing.done() and not closing.cancelled():
        closing.exception()  # The client is being dropped, whatever it has to say.


class Broker:
    """The plant's topics on its cluster."""

    def __init__(self, plant: Plant) -> None:
        assert plant.kafka
        self.plant = plant
        self.settings = client_settings(plant.kafka)
        self.partitions = 0

    def name(self, topic: Topic) -> str:
        return topic_name(self.plant, topic)

    async def prepare(self) -> None:
        """Creates the topics that are missing, and learns how many partitions they have."""
        if self.partitions:
            return
        async with (
            started(AIOKafkaAdminClient(**self.settings)) as admin,
            patiently("creating topics"),
        ):
            while len(counts := await self._partition_counts(admin)) < len(TOPICS):
                await self._create(admin, counts)
                await asyncio.sleep(0.1)
        if len(set(counts.values())) > 1:
            raise UserError(f"a plant's topics must all have as many partitions, but have {counts}")
        self.partitions = max(counts.values())

    async def probe(self) -> None:
        """Raises OutageError if no broker answers."""
        async with started(AIOKafkaAdminClient(**self.settings)):
            pass

    def producer(self, **options: object) -> AIOKafkaProducer:
        return AIOKafkaProducer(
            **self.settings,
            enable_idempotence=True,
            max_batch_size=MAX_MESSAGE_BYTES,
            max_request_size=2 * MAX_MESSAGE_BYTES,
            **options,
        )

    async def send(self, producer: AIOKafkaProducer, parcels: Iterable[Parcel]) -> None:
        """Returns once the broker has them all. After an OutageError, drop the producer."""
        lanes: defaultdict[tuple[Topic, int], list[tuple[bytes, bytes]]] = defaultdict(list)
        for topic, machine, payload in parcels:
            lanes[topic, partition_for(machine, self.partitions)].append(
                (machine.encode(), payload)
            )
        await send_all(
            producer, {(self.name(topic), at): pairs for (topic, at), pairs in lanes.items()}
        )

    async def _partition_counts(self, admin: AIOKafkaAdminClient) -> dict[str, int]:
        names = {self.name(topic) for topic in TOPICS.values()}
        # Asking for topics by name would make a broker that creates topics unasked do so.
        return {
            each["topic"]: len(each["partitions"])
            for each in await admin.describe_topics()
            if each["topic"] in names and each["partitions"]
        }

    async def _create(self, admin: AIOKafkaAdminClient, existing: dict[str, int]) -> None:
        kafka = self.plant.kafka
        assert kafka
        cluster = await admin.describe_cluster()
        if cluster["controller_id"] not in [each["node_id"] for each in cluster["brokers"]]:
            raise OutageError("Kafka has no controller yet, so topics cannot be created")
        copies = kafka.replication or min(3, len(cluster["brokers"]))
        partitions = max(existing.values(), default=kafka.partitions)
        safety = {"min.insync.replicas": str(max(1, copies - 1))}
        response = await admin.create_topics(
            [
                NewTopic(
                    self.name(topic), partitions, copies, topic_configs=topic.settings | safety
                )
                for topic in TOPICS.values()
                if self.name(topic) not in existing
            ]
        )
        for name, code, *detail in response.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise for_code(code)(f"{name}: {detail}")


async def send_all(
    producer: AIOKafkaProducer, lanes: dict[tuple[str, int], list[tuple[bytes, bytes]]]
) -> None:
    """Sends keys and values to each topic's partition, in order."""
    async with patiently("sending"):
        sends = [_send_in_order(producer, *lane, pairs) for lane, pairs in lanes.items()]
        for result in await asyncio.gather(*sends, return_exceptions=True):
            if result is not None:
                raise result


async def _send_in_order(
    producer: AIOKafkaProducer, topic: str, partition: int, pairs: Sequence[tuple[bytes, bytes]]
) -> None:
    """One batch at a time: if one failed while the next landed, its retry would look a repeat."""
    most_bytes = MAX_MESSAGE_BYTES if topic.endswith(f".{SIGNALS.name}") else _BATCH_BYTES
    headers = _EVENT_HEADERS if topic.endswith(f".{EVENTS.name}") else []
    batch = producer.create_batch()
    for key, value in pairs:
        is_full = batch.record_count() and batch.size() + len(value) > most_bytes
        if is_full or batch.append(timestamp=None, key=key, value=value, headers=headers) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
            batch.append(timestamp=None, key=key, value=value, headers=headers)
    await (await producer.send_batch(batch, topic, partition=partition))


class Publisher:
    """Sends now and then, from any task, connecting whenever it has to."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._producer: AIOKafkaProducer | None = None
        self._turn = asyncio.Lock()

    async def send(self, parcels: Iterable[Parcel]) -> None:
        async with self._turn:
            try:
                if self._producer is None:
                    await self._broker.prepare()
                    self._producer = self._broker.producer()
                    await _start(self._producer)
                await self._broker.send(self._producer, parcels)
            except BaseException:
                await self.aclose()
                raise

    async def aclose(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            await _close(producer)
