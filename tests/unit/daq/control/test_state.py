from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife import wire
from edgelife.messages import SECOND_NS, Block, Context
from edgelife.plant.control import ControlItems
from edgelife.topics import SIGNALS
from edgelife_daq.control.tool_in_use import ToolInUse
from tests.support.controls import START_NS, Bench

SPINDLES = {"speed": ["main", "live"], "load": "load"}


@pytest.mark.parametrize(
    ("seen", "tools"),
    [
        ([("4", None), ("", None), ("4", None), ("5", None)], "4 4 4 5"),
        ([("4", "9.4"), ("", ""), ("5", ""), ("5", "9.5")], "4 4 4 5"),
        ([("4", "A"), ("5", "A"), ("5", "B"), ("5", "C"), ("4", "C")], "4/A 4/A 5/B 5/B 4/C"),
        ([("4", "A"), ("4", "B"), ("4", "B"), ("4", "B")], "4/A 4/A 4/A 4/B"),
        ([("4", "A"), ("4", ""), ("4", ""), ("4", ""), ("4", "A")], "4/A 4/A 4/A 4/A 4/A"),
        ([("4", "A"), ("5", ""), ("5", ""), ("5", "")], "4/A 4/A 4/A 5"),
        ([("4", "A"), (None, None), ("", ""), ("4", "A")], "4/A None None 4/A"),
    ],
)
def test_a_tool_is_named_with_no_blanks_and_no_phantom_sisters(seen, tools):
    in_use = ToolInUse()
    named = [in_use.update(*pair, index * SECOND_NS // 2) for index, pair in enumerate(seen)]
    assert " ".join(map(str, named)) == tools


@pytest.mark.parametrize(
    ("named", "text", "tool"),
    [
        *(({}, text, "7") for text in ("0", "0.000000", "-1", "T00", "")),
        ({}, "05.000", "5"),
        ({}, "101", "101"),
        ({}, "DRILL_8", "DRILL_8"),
        ({"t_word": True}, "T0325", "3"),
        ({"field": 2}, "7, 12, 9", "12"),
        ({"field": 5}, "7, 12, 9", None),
    ],
)
def test_a_tools_number_is_read_however_it_is_written(named, text, tool):
    bench = Bench(items={"tool": {"item": "tool"} | named}).start(tool="7")
    assert bench.show(tool=text).context().tool == tool


@pytest.mark.parametrize(
    ("values", "running"),
    [
        ({"execution": "ACTIVE", "main": "0", "live": "-800"}, True),
        ({"execution": "ACTIVE", "main": "0", "live": "0"}, False),
        ({"execution": "ACTIVE", "main": "0", "live": None}, True),
        ({"execution": "FEED_HOLD", "main": "900"}, False),
        ({"execution": None, "main": "900"}, None),
    ],
)
def test_the_machine_is_stopped_only_when_the_control_says_so(values, running):
    assert Bench("execution", items=SPINDLES).start(**values).context().running is running


@pytest.mark.parametrize(("before", "running"), [("READY", False), ("ACTIVE", None)])
def test_only_a_stopped_machine_is_taken_to_be_switched_off(before, running):
    def after(**control):
        bench = Bench("execution", **control).start(execution=before)
        return bench.show(1, execution=None).context().running

    assert (after(), after(off_when_unavailable=False)) == (running, None)


@pytest.mark.parametrize("sign", [{"main": "900"}, {"load": "30"}])
def test_a_control_that_shows_work_but_no_state_is_not_switched_off(sign):
    assert Bench("execution", items=SPINDLES).start().show(1, **sign).context().running is None


def test_load_is_held_until_it_changes_and_stops_when_unavailable():
    bench = Bench("load").start(load=10)
    for values in [{}, {"load": "30"}, {"load": None}, {}, {"load": "5"}, {}]:
        bench.show(0.5, **values)
    blocks = bench.only(Block)
    assert [block.samples.tolist() for block in blocks] == [[[v] * 5] for v in (10, 10, 30, 5)]
    assert [block.first for block in blocks] == [0, 5, 10, 0]
    assert [(block.time_ns - START_NS) / SECOND_NS for block in blocks] == [0, 0.5, 1, 2.5]


ROLES = list(ControlItems.model_fields)
VALUES = st.sampled_from(
    [None, "", "0", "1", "4", "-3", "nan", "1e400", "1e14", "ACTIVE", "READY", "1,0,x", "x" * 500]
)


@given(st.lists(st.dictionaries(st.sampled_from(ROLES), VALUES), min_size=1), st.booleans())
def test_whatever_the_control_says_the_records_are_valid_and_in_order(steps, per_tool):
    lists = {it: {"item": it, "per_tool": per_tool} for it in ("life_counter", "wear_offset")}
    bench = Bench(*ROLES, items=lists).start(**steps[0])
    for values in steps[1:]:
        bench.show(0.9, **values)
    for record in bench.records:
        wire.decode(SIGNALS, wire.encode(record))
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(bench.records))
    parts = [each.parts for each in bench.only(Context) if each.parts is not None]
    assert all(b >= a or b == 0 for a, b in pairwise(parts))
