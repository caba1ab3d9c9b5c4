import asyncio

from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread

from edgelife.host.kafka import Broker
from edgelife.plant import Plant
from edgelife.plant.hosting import Kafka
from edgelife_fleet.faust_app import reading_app

PLANT = Plant.model_construct(name="shop", kafka=Kafka(brokers="127.0.0.1:9092"))


def test_another_programs_broker_url_does_not_overrule_the_plant_file(monkeypatch):
    monkeypatch.setenv("BROKER_URL", "kafka://127.0.0.1:9093")

    async def ports():
        return [url.port for url in reading_app(Broker(PLANT), "fleet").conf.broker_consumer]

    assert asyncio.run(ports()) == [9092]


def test_faust_still_uses_the_private_hook_that_lets_it_stop_with_the_broker_away(monkeypatch):
    stops = []

    async def stop_as_without_a_broker(thread):
        stops.append(thread)
        raise asyncio.CancelledError

    monkeypatch.setattr(AIOKafkaConsumerThread, "on_thread_stop", stop_as_without_a_broker)

    async def stop():
        await reading_app(Broker(PLANT), "fleet").consumer._thread.on_thread_stop()

    asyncio.run(stop())
    assert len(stops) == 1
