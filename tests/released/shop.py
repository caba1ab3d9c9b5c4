"""A small plant's working day, and what must be the same of it after an upgrade.

`python -m tests.released.shop FOLDER` stops it with work still on its way at every stage, and keeps
all that it has stored. It then lets it finish, and keeps what it says. Everything here must run
on the release that is being sampled.
"""

import asyncio
import gzip
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from deploy.kafka.local import Cluster, free_ports
from edgelife import messages as m
from edgelife import topics
from edgelife.host.kafka import Broker
from edgelife.host.kafka_reading import read_topic
from edgelife_history.export import export_lives
from edgelife_history.store import History
from tests.support.floor import Lathe, force_model
from tests.support.kafka import QUICK_START
from tests.support.plants import Shop, until
from tests.support.postgres import Postgres
from tests.support.receiver import SECRET, Receiver

TOOLS = {
    "T1": {"type": "rougher", "model": "force", "limit": "250um"},
    "T2": {"life": "20s"},
    "T3": {"life": "200s", "limit": "300um"},
    "T4": {"life": "100s"},
}
MACHINES = {
    "lathe": {"tools": TOOLS},
    "mill": {
        "source": {"kind": "simulator", "speed": "flat_out", "duration": "20s", "block": "1s"},
        "silent_after": "10000d",
        "channels": {"force": {"kind": "force", "rate": 50}},
        "tools": {"T1": {"life": "10min"}},
    },
}
WEBHOOK = {"url": "${MES_URL}", "secret": "${MES_SECRET}", "replays": True}
LATHE_TOOLS = ("T1", "T2", "T3/A", "T3/B", "T4")


def settings(**history):
    history["webhooks"] = {"mes": WEBHOOK}
    return {"name": "released-shop", "machines": MACHINES, "history": history}


class Day:
    """The lathe's records, in three spells."""

    def __init__(self, start_ns=None):
        self.lathe = Lathe(start_ns=start_ns)

    def morning(self):
        lathe, records = self.lathe, [self.change("T1", "first")]
        for number, (seconds, reason) in enumerate([(9, "worn"), (7, "broken"), (8, "scheduled")]):
            records += [*lathe.cut(4), self.inspect("T1", 90.0 + number), *lathe.cut(seconds - 4)]
            records += [self.change("T1", f"rougher{number}", reason)]
        shape, waveform = m.PassShape(("force",), 16), np.arange(16, dtype="<f4").tobytes()
        records += [self.inspect("T1", 230.0, 210.0, removed=True), *lathe.cut(5)]
        lathe.seq += 1
        return [
            *records,
            m.Pass("lathe", lathe.seq, lathe.now_ns, lathe.now_ns, "T1", shape, waveform),
            self.change("T1", "mistake"),
            lathe.command(m.Undo, tool="T1"),
            self.change("T2", "drill"),
            *lathe.cut(25, tool="T2"),
            self.change("T3/A", "sister"),
            *lathe.cut(10, tool="T3/A"),
            self.inspect("T3/A", 20.0),
            *lathe.cut(3, tool="T3/B"),
            *lathe.cut(6, tool="T4"),
        ]

    def noon(self, alarm):
        lathe = self.lathe
        return [
            lathe.command(m.Acknowledge, alarm=alarm),
            *lathe.cut(4, tool="T3/A"),
            self.inspect("T3/A", 28.0),
            *lathe.cut(6),
            self.change("T1", "backdated", "chipped", at_ns=lathe.now_ns - 2 * m.SECOND_NS),
            self.inspect("T1", 150.0, removed=True),
        ]

    def evening(self):
        lathe = self.lathe
        return [*lathe.cut(3), *lathe.cut(4, tool="T3/A"), self.inspect("T3/A", 35.0)]

    def change(self, tool, edge, reason="worn", **fields):
        return m.NewEdge("lathe", 0, self.lathe.now_ns, edge, "Ana", tool, reason, **fields)

    def inspect(self, tool, *flutes_um, **fields):
        return self.lathe.command(m.Inspection, tool=tool, flutes_um=flutes_um, **fields)


def alarm_to_acknowledge(shop):
    def look():
        status = shop.statuses().get("lathe")
        return status and [each.id for each in status.alarms if each.kind == "change_now"]

    return until(look, "the drill's alarm")[0]


def wait_for_reading(shop, edge, flutes_um):
    with closing(History(shop.plant)) as history:
        until(
            lambda: flutes_um in [each.flutes_um for each in history.readings("lathe", edge)],
            f"the reading of {edge}",
        )


def wait_for_age(shop, edge, age_s):
    """Until the status and the history both have it."""

    def shown():
        status = shop.statuses().get("lathe")
        return status and (edge, age_s) in [(e.edge.id, e.age_s) for e in status.estimates]

    until(shown, f"{edge} to be {age_s} s old")
    with closing(History(shop.plant)) as history:
        until(lambda: age_s in [e.age_s for e in history.curve("lathe", edge, 1)], "its estimate")


def facts(shop):
    """Every edge, age, alarm, reading, life and model of the lathe, as JSON would hold them."""
    status = shop.statuses()["lathe"]
    with closing(History(shop.plant)) as history:
        edges = [edge for tool in LATHE_TOOLS for edge in history.edges("lathe", tool, 99)]
        exported = export_lives(history, shop.plant, lambda *each: each[2].type == "rougher", 99)
        found = {
            "edges": [[e.id, e.tool, e.start_s, e.end_s, e.reason, e.known_age] for e in edges],
            "ages_s": {each.edge.id: each.age_s for each in status.estimates},
            "alarms": sorted([a.id, a.kind, a.tool, a.state, a.by] for a in status.alarms),
            "readings": {
                edge.id: [[r.age_s, r.flutes_um, r.by] for r in history.readings("lathe", edge.id)]
                for edge in edges
            },
            "lives": {
                life.name: [life.age_s.tolist(), life.failed, life.wear_um[life.measured].tolist()]
                for life in exported.dataset.lives
            },
            "models": {each.edge.tool: each.model for each in status.estimates},
        }
    return json.loads(json.dumps(found))


def write(folder):
    folder.mkdir()
    mes = Receiver(lambda event: 500 if "change_now" in event["type"] else 204).open()
    os.environ |= {"MES_URL": mes.url, "MES_SECRET": SECRET}
    with closing(mes), TemporaryDirectory() as scratch:
        with closing(Shop(Path(scratch, "one"), settings())) as shop:
            _in_one_process(shop, folder)
        with (
            Cluster(Path(scratch, "broker"), free_ports(1), QUICK_START) as kafka,
            _postgres() as (server, programs),
            closing(
                Shop(Path(scratch, "many"), settings(url=server.new_database()), kafka.brokers)
            ) as shop,
        ):
            _on_kafka(shop, folder, programs)


def _in_one_process(shop, folder):
    day = Day()
    shop.publish("force", force_model())
    shutil.copytree(shop.plant.models, folder / "models")
    shop.send(day.morning())
    shop.run("daq,rul", "--until-done").wait()
    shop.send(day.noon(alarm_to_acknowledge(shop)))
    service = shop.run("rul")
    service.logged("HTTP 500")
    wait_for_reading(shop, "rougher2", (150.0,))
    service.stop()
    shop.send(day.evening())
    for name in ("spool.db", "history.sqlite"):
        _pack(folder / f"{name}.gz", (shop.plant.state / name).read_bytes())
    shop.run("rul", "--until-done").wait()
    (folder / "one_process.json").write_text(json.dumps(facts(shop)) + "\n")


def _on_kafka(shop, folder, programs):
    day = Day()
    shutil.copytree(folder / "models", shop.plant.models)
    shop.run("daq", "--until-done").wait()
    upstream, downstream = shop.run("features,inference"), shop.run("rul,history")
    shop.send(day.morning())
    wait_for_age(shop, "sister", 10)
    downstream.logged("HTTP 500")
    alarm = alarm_to_acknowledge(shop)
    until(lambda: "mill" in shop.statuses(), "the mill")
    downstream.stop()
    shop.send(day.noon(alarm))
    until(lambda: _measured(shop, (150.0,)), "inference to pass the noon")
    upstream.stop()
    shop.send(day.evening())

    _pack(folder / "topics.msgpack.gz", msgspec.msgpack.encode(asyncio.run(_topics(shop.plant))))
    dump = [programs / "pg_dump", "--no-owner", "--inserts", shop.plant.history.url]
    _pack(folder / "history.sql.gz", subprocess.run(dump, capture_output=True, check=True).stdout)
    shop.run("inference,rul,history")
    wait_for_reading(shop, "sister", (35.0,))
    wait_for_age(shop, "sister", 18)
    (folder / "kafka.json").write_text(json.dumps(facts(shop)) + "\n")


def _measured(shop, flutes_um):
    commands = (getattr(each, "command", None) for each in shop.records(topics.PREDICTIONS))
    return any(getattr(command, "flutes_um", None) == flutes_um for command in commands)


async def _topics(plant):
    return [
        (topic.name, record.partition, record.offset, record.key, record.value)
        for topic in topics.TOPICS.values()
        async for record in read_topic(Broker(plant), topic)
    ]


@contextmanager
def _postgres():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
    with TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        server = Postgres(programs, Path(folder))
        server.start()
        try:
            yield server, programs
        finally:
            server.stop()


def _pack(path, content):
    path.write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
