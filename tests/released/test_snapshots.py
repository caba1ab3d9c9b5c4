"""Release 0.1.0 kept an edge's last reading and its tool's pace in the rul snapshot alone.

`0.1.0/parts.msgpack` holds that release's two snapshots after 30 of the parts that `part` makes, on
fresh edges, and then a reading of 210 µm on T1. The figures here are those that it then showed.
"""

from pathlib import Path

import msgspec
import pytest

from edgelife.messages import SECOND_NS, Inspection, Undo
from tests.support.floor import Floor, Lathe

TOOLS = {"T1": {"life": "1000s", "limit": "250um"}, "T2": {"life_parts": 40}}


@pytest.fixture
def lathe():
    lathe = Lathe(start_ns=10**18 + 600 * SECOND_NS)
    lathe.seq, lathe.commands = 600, 3
    return lathe


@pytest.fixture
def floor():
    floor = Floor({"tools": TOOLS})
    snapshots = msgspec.msgpack.decode((Path(__file__).parent / "0.1.0/parts.msgpack").read_bytes())
    for stage in floor.stages:
        stage.restore("lathe", snapshots[stage.name])
    return floor


def part(lathe, number):
    turning = lathe.cut(10, parts=number)
    return turning + lathe.cut(3, tool="T2", parts=number) + lathe.air(7, "T2", parts=number)


def test_the_first_estimates_are_the_last_that_were_shown(floor, lathe):
    floor.feed(lathe.air(1, "T2", parts=29))
    shown = [
        (e.age_s, e.rul_s.likely, e.parts.likely, e.change_in_s.likely) for e in floor.estimates
    ]
    assert shown == [
        pytest.approx((300, 114.82, 11.482, 225.98), rel=1e-3),
        pytest.approx((90, 30, 10, 194.73), rel=1e-3),
    ]
    assert ([each.id for each in floor.status.alarms], floor.events) == (
        ["lathe-1:change_soon:1"],
        [],
    )


def test_a_count_in_parts_runs_on_through_the_upgrade_without_a_step(floor, lathe):
    for number in range(30, 40):
        floor.feed(part(lathe, number)).restart()
        assert floor.estimate("T2").parts.likely == pytest.approx(39 - number)
    assert (floor.estimate("T2").edge.parts, floor.estimate("T2").condition) == (39, "change_now")


def test_the_old_reading_outlasts_a_mistaken_change_and_yields_to_a_new_reading(floor, lathe):
    floor.feed(lathe.new_edge())
    assert floor.estimate().method == "count"
    floor.feed(lathe.command(Undo, tool="T1"))
    assert floor.estimate().rul_s.likely == pytest.approx(114.82, rel=1e-3)
    floor.feed(lathe.command(Inspection, tool="T1", flutes_um=(100.0,)))
    assert (floor.estimate().condition, floor.status.alarms) == ("good", ())


def test_a_command_that_was_taken_before_the_upgrade_still_counts_once(floor, lathe):
    lathe.commands = 0
    assert floor.feed(lathe.new_edge()).estimate().age_s == 300
