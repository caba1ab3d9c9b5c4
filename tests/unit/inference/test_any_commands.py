"""Whatever people and controls send, in whatever order, the chain goes on and can be restarted."""

import os
import random

import pytest

from edgelife import messages as m
from edgelife import topics, wire
from tests.support.floor import Floor, Lathe

SETTINGS = {
    "tools": {"T1": {"life_parts": 9, "limit": "250um"}, "T2": {"limit": "250um"}, "tap": {}},
    "jobs": {"hub": {"programs": ["O2"], "mounts": {"T2": "tap"}}},
}
TOOLS = ["T1", "T1", "1", "T1/a", "T1/b", "T2", "T2", "tap", "T2/tap", "", "/", "9", "x" * 200]
FIGURES = [0.0, 1e-300, 1.0, 3.0, 7.5, 40.0, 1e7, 1e9]


def any_record(pick, lathe, floor):
    tool, job = pick(TOOLS), pick(["", "hub", "O1"])
    edge = pick(["", "", "none", *list(floor.stories)[-4:]])
    reading = pick(["", *(r.id for each in floor.stories.values() for r in each.readings)])
    alarm = pick(["none", *(each.id for each in floor.status.alarms)])
    at_ns = pick([None, None, lathe.now_ns - pick([0, 5, 500, 80_000]) * m.SECOND_NS])
    said = {"parts": pick([None, 0, lathe.seq // 4, lathe.seq // 4, 2**61]), "program": job}
    reason, origin = pick(["worn", "broken", "not_given"]), pick(["person", "control"])
    setting = pick(["life_s", "life_parts", "limit_um", "change_now_s"])
    fields = {
        m.NewEdge: {"reason": reason, "at_ns": at_ns, "origin": origin, "replaces": edge},
        m.Undo: {"edge": edge},
        m.GiveReason: {"edge": edge, "reason": reason},
        m.Inspection: {"flutes_um": (pick([0.0, 2.0, 130.0, 5000.0]),), "at_ns": at_ns}
        | {"removed": pick([False, True]), "edge": edge, "corrects": reading},
        m.Withdraw: {"reading": reading},
        m.Relearn: {},
        m.LifeCounter: {"unit": pick(["s", "parts"])}
        | {"used": pick([None, *FIGURES]), "limit": pick([None, *FIGURES])},
        m.EditTool: {"changes": {setting: pick([None, 1, 30, *FIGURES])}, "job": job},
        m.Mount: {"station": pick(TOOLS), "job": job},
    }
    kind = pick([*fields, m.NewEdge, m.NameJob, m.MarkFalse, m.Acknowledge, *[m.Window] * 12])
    if kind is m.Window:
        return lathe.window(
            100.0, tool, pick([0.0, 1.0]), running=pick([None, True, False]), **said
        )
    if kind is m.NameJob:
        return lathe.command(kind, job=job, program=pick(["", "O1"]))
    if kind in fields:
        return lathe.command(kind, pick(["Ana", "Bo"]), tool=tool, **fields[kind])
    return lathe.command(kind, alarm=alarm)


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDGELIFE_STORIES", "6"))))
def test_every_output_can_be_sent_and_no_restart_changes_it(seed):
    pick, lathe = random.Random(seed).choice, Lathe(start_ns=10**18)
    first = lathe.window()
    steady, restarted = Floor(SETTINGS).feed(first), Floor(SETTINGS).feed(first)
    for step in range(300):
        record = any_record(pick, lathe, steady)
        steady.feed(record)
        restarted.feed(record)
        if step % 7 == 0:
            restarted.restart()
    assert (restarted.predictions, restarted.outputs) == (steady.predictions, steady.outputs)
    for record in steady.predictions + steady.outputs:
        topic = next(each for each in topics.TOPICS.values() if type(record) in each.carries)
        assert wire.decode(topic, wire.encode(record)) == record
    in_use = [s.edge.id for s in steady.stories.values() if s.edge.end_s is None]
    assert sorted(each.edge.id for each in steady.status.estimates) == sorted(in_use)
