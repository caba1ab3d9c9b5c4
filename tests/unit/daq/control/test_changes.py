import copy

import pytest

from edgelife.messages import NewEdge
from edgelife_daq.control.link import ShownCount, TableRow
from edgelife_daq.control.memory import MemoryFile
from tests.support.controls import Bench


def counting(memory=None, **named):
    items = {"life_counter": {"item": "count"} | named}
    return Bench("tool", "life_limit", items=items, memory=memory)


def shown(bench, *readings, item="count"):
    for each in readings:
        bench.show(1, **{item: each}).wait(2)
    return bench


@pytest.mark.parametrize(
    ("readings", "used", "changes"),
    [
        ([57, 58, 59, 0, 1], [58, 59, 0, 1], 1),
        ([3, 2, 1, 60, 59], [58, 59, 0, 1], 1),
        ([59, 0], [0], 1),
        ([1, 60], [0], 1),
        ([58, 59, 50, 51], [59, 50, 51], 0),  # set back, for a few more parts
        ([58, 59, None, "x", 59], [59], 0),
    ],
)
def test_a_counter_of_either_direction_gives_the_age_and_its_reset_an_edge(readings, used, changes):
    bench = shown(counting().start(tool=4, life_limit=60), *readings)
    assert bench.counted == [("4", each, 60) for each in used]
    assert [(it.origin, it.reason) for it in bench.only(NewEdge)] == [
        ("control", "not_given")
    ] * changes


def test_a_counter_that_runs_down_to_no_known_limit_claims_no_age_before_its_first_reset():
    bench = shown(counting(counts="down").start(tool=4), 3, 2, 40, 39)
    assert (bench.changed, bench.counted) == (["4"], [("4", 0, None), ("4", 1, None)])


def test_a_counter_in_minutes_is_passed_on_in_seconds():
    bench = shown(counting(counts="up", unit="min").start(tool=4, life_limit=20), 1.5)
    assert bench.counted == [("4", 90, 1200)]


@pytest.mark.parametrize("lag_s", [-1, -0.2, 0, 0.2, 1])
def test_a_counter_that_changes_a_moment_before_or_after_the_tool_resets_nothing(lag_s):
    bench = counting(counts="up").start(tool=1, count=50).wait(3)
    for tool, count in [(2, 0), (1, 51), (2, 1), (1, 52)]:
        first, second = [{"tool": tool}, {"count": count}][:: -1 if lag_s < 0 else 1]
        bench.show(**first).wait(abs(lag_s)).show(**second).wait(3)
    assert not bench.changed
    assert [each[:2] for each in bench.counted] == [
        ("1", 50),
        ("2", 0),
        ("1", 51),
        ("2", 1),
        ("1", 52),
    ]


def test_a_reset_made_while_edgelife_was_stopped_is_found_under_the_same_id_each_time(tmp_path):
    file = MemoryFile(tmp_path / "lathe")
    shown(counting(file.memory, counts="up").start(tool=4), 55)
    file.save(at_once=True)
    ids = set()
    for seconds in (100, 200):
        bench = counting(MemoryFile(tmp_path / "lathe").memory, counts="up")
        bench.now_ns += seconds * 10**9
        shown(bench.start(tool=4), 40)
        assert (bench.changed, bench.counted) == (["4"], [("4", 40, None)])
        ids.add(bench.only(NewEdge)[0].id)
    assert len(ids) == 1
    assert shown(bench, 41, 0).only(NewEdge)[1].id not in ids


def test_the_file_is_one_save_behind_and_a_damaged_one_is_started_afresh(tmp_path):
    file = MemoryFile(tmp_path / "lathe")
    for total in (1, 2):
        file.memory.parts.total = total
        file.save()
    assert MemoryFile(tmp_path / "lathe").memory.parts.total == 1
    (tmp_path / "lathe").write_bytes(b"\x01\xc1")
    assert MemoryFile(tmp_path / "lathe").memory.parts.total is None


def test_naming_another_counter_resets_nothing():
    memory = copy.deepcopy(shown(counting(counts="up").start(tool=4), 55).memory)
    bench = counting(memory, item="other", counts="up").start(tool=4)
    assert not shown(bench, 3, item="other").changed


@pytest.mark.parametrize(
    ("offsets", "changed"),
    [([0, -0.02, -0.05, 0], ["2"]), ([0.05, 0.03, 0.01, 0], []), ([0.05, None, 0.05], [])],
)
def test_a_cleared_wear_offset_is_a_change_and_a_corrected_one_is_not(offsets, changed):
    bench = Bench("tool", items={"wear_offset": {"item": "wear", "per_tool": True}}).start(tool=1)
    lists = (None if each is None else f"0.01,{each},0" for each in offsets)
    assert shown(bench, *lists, item="wear").changed == changed


def test_a_reset_a_cleared_offset_and_a_new_asset_together_are_one_change():
    def table(asset, used, offset):
        return [TableRow("4", asset, asset, ShownCount(used, "parts", limit=60), offset)]

    bench = Bench("tool").start(tool=1, table=table("A", 59, 0.1))
    for rows in (table("B", 59, 0.1), table("B", 0, 0.1), table("B", 0, 0)):
        bench.show(10, table=rows)
    assert (bench.changed, bench.counted) == (["4"], [("4", 59, 60), ("4", 0, 60)])


def test_an_asset_never_seen_before_is_fresh_and_a_sister_that_returns_is_not():
    bench = Bench("tool", items={"sister": "asset"}).start(tool=4, asset="A")
    assert shown(bench, "A", "B", "A", "B", item="asset").changed == ["4/B"]


def test_a_pulse_or_a_count_declares_one_new_edge():
    bench = Bench("tool", "new_edge").start(tool=7)
    assert shown(bench, 3, 3, 4, None, 4, 0, 1, 0, item="new_edge").changed == ["7", "7"]


def test_the_end_of_a_pulse_in_words_renews_no_other_tool():
    bench = Bench("tool", "new_edge").start(tool=7, new_edge="OFF").show(1, new_edge="ON")
    assert bench.show(1, tool=8, new_edge="OFF").changed == ["7"]


def test_a_mark_made_unwatched_does_not_renew_the_tool_that_is_in_use_afterwards():
    bench = Bench("tool", "new_edge").start(tool=7, new_edge=1)
    bench.start("no answer", tool=8, new_edge=2)
    assert bench.show(1, tool=9, new_edge=3).changed == ["9"]


@pytest.mark.parametrize(("item", "false_changes"), [("ToolLife", 0), ("v501", 1)])
def test_new_edge_pointed_at_a_life_counter_is_read_as_one(item, false_changes):
    bench = Bench("tool", "parts", items={"new_edge": item}).start(tool=4, parts=0, **{item: 50})
    for part in range(1, 10):
        shown(bench.show(parts=part), 50 + part, item=item)
    assert len(bench.changed) == false_changes
    assert len(shown(bench, 0, item=item).changed) == false_changes + 1


def test_an_asset_that_is_replaced_ends_its_edge_and_one_that_is_only_joined_does_not():
    def table(*assets):
        return [TableRow("4", it, it, ShownCount(0 if it == "B" else 9, "parts")) for it in assets]

    bench = Bench("tool", items={"sister": "asset"}).start(tool=4, asset="A", table=table("A"))
    assert not bench.show(10, table=table("A", "B")).changed
    assert bench.show(10, table=table("B")).show(10, table=table("B")).changed == ["4/A"]
    assert bench.show(10, table=table("A", "B")).counted[-1] == ("4/A", 9, None)


def test_a_tools_counter_is_told_again_once_the_tool_has_been_used():
    table = [TableRow("9", count=ShownCount(30, "parts"))]
    bench = Bench("tool").start(tool=4, table=table).show(10, table=table, tool=9)
    assert bench.show(10, table=table).show(10, table=table).counted == [("9", 30, None)] * 2
