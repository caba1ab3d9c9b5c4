"""Nothing is lost or counted twice, whatever is killed. `make chaos` runs this at full size."""

import os
import random
import time
from pathlib import Path

import pytest

from deploy.kafka.local import Cluster, free_ports
from edgelife import topics
from tests.chaos.faults import Faults
from tests.chaos.workload import MODEL, Workload, plant_settings
from tests.support.kafka import QUICK_START, require_java

FULL = bool(os.environ.get("EDGELIFE_FULL_CHAOS"))
SEED = int(os.environ.get("EDGELIFE_SEED", "1"))
pytestmark = pytest.mark.timeout(900)

FULL_PLAN = {
    "kill": 62,
    "leave": 16,
    "freeze": 12,
    "kill_broker": 4,
    "kill_all_brokers": 1,
    "stop_database": 5,
}
SHORT_PLAN = {"kill": 5, "leave": 1, "freeze": 1, "kill_all_brokers": 1, "stop_database": 1}
PAUSE_S = 2.5


def disturb(faults, plan, rng, feed):
    """Applies the plan in a random order, feeding the chain all the while."""
    kinds = [kind for kind, count in plan.items() for _ in range(count)]
    rng.shuffle(kinds)
    total, deadline_s = len(kinds), time.monotonic() + 600
    faults.wait_until_ready()
    while kinds:
        assert time.monotonic() < deadline_s
        for step in range(10):
            feed((total - len(kinds) + step / 10) / total)
            faults.end_due()
            time.sleep(rng.uniform(0, 2 * PAUSE_S) / 10)
        assert not faults.unexpected_exits()
        if not faults.apply(kind := kinds.pop()):
            kinds.insert(0, kind)
    feed(1)
    faults.end_due(everything=True)
    print(f"seed {SEED}: {dict(faults.applied)}")


def settled(*comparisons, patience_s=200):
    """The differences that are left once the chain has had time to catch up."""
    deadline_s = time.monotonic() + patience_s
    for compare in comparisons:
        while (differences := compare()) and time.monotonic() < deadline_s:
            time.sleep(3)
        if differences:
            return differences
    return []


def test_a_plant_on_kafka_loses_and_repeats_nothing(make_shop, postgres, tmp_path):
    require_java()
    rng, database = random.Random(SEED), postgres.new_database()
    stages = ["daq", "features", "inference", "rul", "history"] + ["fleet"] * FULL
    with Cluster(tmp_path / "kafka", free_ports(3 if FULL else 1), QUICK_START) as cluster:
        settings = plant_settings(50 if FULL else 6, SEED, 400 if FULL else 200)
        kafka = {"brokers": cluster.brokers, "partitions": 4 if FULL else 2}
        shop = make_shop(settings | {"kafka": kafka, "history": {"url": database}})
        shop.publish("force", MODEL)
        workload = Workload(shop.plant)
        faults = Faults(rng, shop, stages, 2 if FULL else 1, cluster, postgres)
        try:
            disturb(faults, FULL_PLAN if FULL else SHORT_PLAN, rng, workload.feeder(topics.SIGNALS))
        finally:
            faults.end_due(everything=True)
        assert not settled(
            workload.differences_in_history, lambda: workload.differences_on_kafka(shop)
        )
        assert not faults.unexpected_exits()
        shop.close()
    print({topic.name: len(records) for topic, records in workload.expected.items()})
    assert len(workload.expected[topics.EVENTS]) > 4 * len(workload.machines)


def test_the_comparison_fails_when_the_commit_order_is_broken(make_shop):
    shop = make_shop(plant_settings(3, SEED, 100) | {"checkpoint": "1ms"}, on_kafka=True)
    shop.publish("force", MODEL)
    workload = Workload(shop.plant)
    feed = workload.feeder(topics.SIGNALS)
    shop.run("daq", "--machine", "bystander-0")
    shop.run("inference,rul")
    broken = shop.run(
        "features", env=os.environ | {"PYTHONPATH": str(Path(__file__).with_name("commit_first"))}
    )
    broken.logged("features is ready")
    for step in range(1, 1000):
        feed(min(step / 200, 0.9))
        time.sleep(0.05)
        if broken.metric("edgelife_records_written_total") > 60:
            break
    broken.kill()
    shop.run("features")
    feed(1)

    last_ns = workload.expected[topics.PREDICTIONS][-1]
    assert not settled(
        lambda: (
            not any(
                (each.machine, each.time_ns) == (last_ns.machine, last_ns.time_ns)
                for each in shop.records(topics.PREDICTIONS)
            )
        )
    )
    assert any("windows: " in each for each in workload.differences_on_kafka(shop))


def test_one_process_survives_being_killed_again_and_again(make_shop):
    rng, kills = random.Random(SEED), 50 if FULL else 5
    shop = make_shop(plant_settings(10, SEED, 300) | {"checkpoint": "300ms"})
    shop.publish("force", MODEL)
    workload = Workload(shop.plant)
    feed = workload.feeder(topics.WINDOWS)
    for kill in range(kills):
        service = shop.run("daq,features,inference,rul,history", "--machine", "bystander-0")
        if kill % 5:
            service.logged("chain is ready")
        for step in range(rng.randrange(1, 30)):
            feed((kill + (step + 1) / 30) / kills)
            time.sleep(0.02)
        assert service.process.poll() is None, service.log
        service.kill()
    feed(1)
    shop.run("rul", "--until-done").wait()
    assert not workload.differences_in_history()
