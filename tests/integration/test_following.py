"""The Faust app, against a real broker."""

import asyncio
import threading
from contextlib import suppress

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from prometheus_client import REGISTRY

from edgelife import wire
from edgelife.host.kafka import Broker
from edgelife.host.kafka_clients import started
from edgelife.topics import DEAD_LETTERS, STATUS
from edgelife_fleet.follow import follow
from edgelife_fleet.view import PlantView
from tests.support.statuses import status

MACHINES = ["lathe-1", "lathe-2", "mill-1", "mill-2"]


def dead_letters_counted():
    return REGISTRY.get_sample_value("edgelife_dead_letters_total", {"service": "fleet"}) or 0


async def wait_until_all_are_at(seq, view, following):
    async with asyncio.timeout(90):
        while not all(each.status and each.status.seq == seq for each in view.machines()):
            await asyncio.wait([following], timeout=0.05)
            assert not following.done(), following.result()


@pytest.fixture
def shop(make_shop):
    return make_shop({"machines": {name: {} for name in MACHINES}}, on_kafka=True)


def test_faust_reads_past_and_new_statuses_around_garbage_and_leaves_no_trace(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)

    def post(seq):
        for machine in MACHINES:
            shop.post(STATUS, machine, wire.encode(status(machine, seq=seq)))

    async def scenario():
        view = PlantView(shop.plant)
        following = asyncio.create_task(follow(shop.plant, view))
        await wait_until_all_are_at(1, view, following)
        await asyncio.to_thread(shop.post, STATUS, "lathe-1", b"garbage")
        await asyncio.to_thread(post, 2)
        await wait_until_all_are_at(2, view, following)
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following
        async with started(AIOKafkaAdminClient(**Broker(shop.plant).settings)) as admin:
            return await admin.list_consumer_groups()

    post(1)
    counted, threads = dead_letters_counted(), set(threading.enumerate())
    groups = asyncio.run(scenario())

    assert dead_letters_counted() == counted + 1
    assert [letter.payload for letter in shop.records(DEAD_LETTERS)] == [b"garbage"]
    assert not [name for name, _ in groups if shop.plant.name in name]
    assert [path.name for path in shop.folder.iterdir()] == ["plant.yaml"]
    assert set(threading.enumerate()) <= threads
