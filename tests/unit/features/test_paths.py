from itertools import pairwise

import pytest

from edgelife.messages import LifeCounter, NewEdge, Window
from tests.support import windowing as w

CONTROL = {"control": {"url": "http://127.0.0.1:1"}}


def two_turrets():
    return w.in_order(
        w.context(0, tool="4", feeding=True),
        w.context(0, tool="4@2", feeding=False, path="2"),
        w.context(3, tool="4", feeding=False),
        w.context(2, tool="4@2", feeding=True, path="2"),
        NewEdge(w.MACHINE, 0, w.at(4.5), "fresh", "control", "4@2", "not_given"),
        LifeCounter(w.MACHINE, 0, w.at(4.5), "count", "control", "4@2", "parts", 0, 60),
        *(w.watermark(second) for second in range(1, 11)),
    )


def test_each_path_ages_its_own_tool_in_one_numbered_log():
    outputs = w.run(two_turrets(), **CONTROL)
    assert (w.age_s(outputs, "4"), w.age_s(outputs, "4@2")) == pytest.approx((3, 8))
    assert all(a.seq < b.seq for a, b in pairwise(outputs))


def test_a_life_counter_follows_its_new_edge_and_splits_no_window():
    second = [each for each in w.run(two_turrets(), **CONTROL) if each.tool == "4@2"]
    assert [type(each) for each in second[4:8]] == [Window, NewEdge, Window, LifeCounter]
    assert len(w.only(Window, second)) == 11


@pytest.mark.parametrize("crash_at", range(1, 16))
def test_a_restart_changes_nothing(crash_at):
    records, before, after = w.numbered(two_turrets()), *(w.stage_for(**CONTROL) for _ in "ab")
    outputs = before.process(records[:crash_at])
    after.restore(w.MACHINE, before.snapshot(w.MACHINE))
    assert outputs + after.process(records) == w.stage_for(**CONTROL).process(records)
