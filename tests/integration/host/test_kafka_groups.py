"""What a consumer does as its group changes, as it stalls, and as its topics are replaced."""

import asyncio
import time
from contextlib import nullcontext
from functools import partial

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from prometheus_client import REGISTRY

from edgelife import topics
from edgelife.errors import OutageError
from edgelife.host import kafka_clients, kafka_lag
from edgelife.host.consuming import Consumer
from edgelife.host.kafka import Broker, partition_for
from edgelife.host.kafka_clients import started
from edgelife.host.kafka_lag import Lag
from edgelife.host.kafka_reading import kafka_inlet, read_topic
from edgelife.host.link import KafkaLink
from edgelife.host.pipeline import Pipeline
from edgelife.host.ports import Checkpoint
from tests.support.floor import Lathe
from tests.support.hosting import eventually

PARTITION = partition_for("lathe", 2)
YEAR_MS = 365 * 86400 * 1000


class Store:
    """Saves no checkpoint unless it is made to."""

    checkpoint_s = 1e6

    def __init__(self, positions=None):
        self.positions, self.written = positions or {}, []
        self.open, self.away = asyncio.Event(), False
        self.open.set()

    async def restore(self, lanes):
        if self.away:
            raise OutageError("away")
        return {lane: Checkpoint(self.positions.get(lane.partition)) for lane in lanes}

    async def write(self, outputs, checkpoints):
        await self.open.wait()
        self.written += outputs.get(topics.WINDOWS, [])
        self.positions |= {lane.partition: at for lane, (at, _) in checkpoints.items()}


@pytest.fixture
def scene(make_shop, monkeypatch):
    """Plays `script(link, join)`. `join(store)` adds a replica to the group."""
    monkeypatch.setattr(kafka_lag, "EVERY_S", 0.1)
    plant = make_shop({"machines": {"lathe": {}}}, on_kafka=True).plant

    async def play(script, service):
        link, stop, replicas, gauges = KafkaLink(Broker(plant)), asyncio.Event(), [], []

        def join(store, **options):
            lag = Lag(link.broker, service)
            inlet = partial(kafka_inlet, link.broker, service, [topics.WINDOWS], lag, **options)
            consumer = Consumer(service, Pipeline(), inlet, lambda: nullcontext(store))
            replicas.append(asyncio.create_task(consumer.run(stop)))
            gauges.append(asyncio.create_task(lag.keep_measuring()))

        await script(link, join)
        stop.set()
        for gauge in gauges:
            gauge.cancel()
        await asyncio.gather(*replicas, link.publisher.aclose())

    return lambda script, service="reader": asyncio.run(play(script, service))


def lag_of(service):
    labels = {"service": service, "topic": "windows", "partition": str(PARTITION)}
    return REGISTRY.get_sample_value("edgelife_lag_records", labels)


def test_the_lag_gauge_goes_on_rising_while_its_consumer_is_stalled(scene):
    async def script(link, join):
        store, lathe = Store(), Lathe()
        await link.send(lathe.cut(5))
        join(store)
        await eventually(lambda: len(store.written) == 5 and lag_of("stalled") == 0, "a start")
        store.open.clear()
        await link.send(lathe.cut(1))
        await link.send(lathe.cut(40))
        await eventually(lambda: lag_of("stalled") == 41, "the gauge to rise")
        store.open.set()
        await eventually(lambda: lag_of("stalled") == 0, "the gauge to fall")

    scene(script, "stalled")


def test_a_consumer_that_cannot_even_start_shows_its_lag(scene):
    async def script(link, join):
        store = Store()
        store.away = True
        await link.send(Lathe().cut(7))
        join(store)
        await eventually(lambda: lag_of("away") == 7, "the gauge")

    scene(script, "away")


def test_a_rebalance_takes_a_checkpoint_so_nothing_is_read_twice(scene):
    async def script(link, join):
        store, lathe = Store(), Lathe()
        await link.send(lathe.cut(5))
        join(store)
        await eventually(lambda: len(store.written) == 5, "the first replica")
        assert not store.positions
        join(store)
        await eventually(lambda: store.positions.get(PARTITION) == 5, "the checkpoint")
        await link.send(last := lathe.cut(1))
        await eventually(lambda: store.written[-1:] == last, "the next owner")
        assert len(store.written) == 6

    scene(script)


def test_the_history_reads_recreated_topics_from_their_start(scene):
    async def script(link, join):
        store = Store({PARTITION: 3})
        await link.send(windows := Lathe().cut(5))
        join(store, may_reread=True)
        await eventually(lambda: store.written[-1:] == windows[-1:], "the last window")
        assert store.written == windows

    scene(script)


def test_a_sender_that_fails_makes_deleted_topics_again(scene, monkeypatch):
    async def script(link, join):
        lathe = Lathe()
        await link.send(lathe.cut(5))
        async with started(AIOKafkaAdminClient(**link.broker.settings)) as admin:
            await admin.delete_topics([link.broker.name(topics.WINDOWS)])
            name = link.broker.name(topics.WINDOWS)
            for _ in range(600):
                if name not in await admin.list_topics():
                    break
                await asyncio.sleep(0.1)
        with monkeypatch.context() as hasty, pytest.raises(OutageError):  # noqa: PT012
            hasty.setattr(kafka_clients, "PATIENCE_S", 1)
            await link.send(lathe.cut(1))
        await link.send(last := lathe.cut(1))
        assert [each async for each in link.records(topics.WINDOWS)] == last

    scene(script)


def test_the_broker_keeps_records_by_its_own_clock(scene):
    async def script(link, join):
        await link.broker.prepare()
        name, now_ms = link.broker.name(topics.WINDOWS), int(1000 * time.time())
        async with started(link.broker.producer()) as producer:
            for error_ms in (-YEAR_MS, YEAR_MS):
                await producer.send_and_wait(name, b"x", timestamp_ms=now_ms + error_ms)
        stamps_ms = [each.timestamp async for each in read_topic(link.broker, topics.WINDOWS)]
        assert stamps_ms == pytest.approx([now_ms] * 2, abs=YEAR_MS / 365)

    scene(script)


@pytest.mark.parametrize("kind", ["producer", "consumer"])
def test_a_client_that_will_not_stop_is_dropped(scene, monkeypatch, kind):
    """This reaches aiokafka's private parts, which a new release of it may move."""
    monkeypatch.setattr(kafka_clients, "_CLOSE_S", 0.01)

    async def script(link, join):
        before = asyncio.all_tasks()
        client = getattr(link.broker, kind)()
        stop, client.stop = client.stop, asyncio.Event().wait
        async with started(client):
            pass
        await asyncio.sleep(0.1)
        left = " ".join(task.get_coro().__qualname__ for task in asyncio.all_tasks() - before)
        assert "Sender" not in left
        assert "AIOKafkaClient" not in left
        assert "AIOKafkaConnection" not in left
        await stop()

    scene(script)
