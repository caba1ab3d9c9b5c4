import asyncio

from edgelife.host.kafka import Broker
from edgelife.plant import Plant
from edgelife.plant.hosting import Kafka
from edgelife_fleet.follow import _build_app


def test_another_programs_broker_url_does_not_overrule_the_plant_file(monkeypatch):
    monkeypatch.setenv("BROKER_URL", "kafka://other:9092")
    plant = Plant.model_construct(name="shop", kafka=Kafka(brokers="ours:9092"))

    async def hosts():
        return [url.host for url in _build_app(Broker(plant)).conf.broker_consumer]

    assert asyncio.run(hosts()) == ["ours"]
