"""What becomes of an alarm when people answer it, and of the edge's condition meanwhile."""

from msgspec.structs import replace

from edgelife.messages import Acknowledge, Finding, MarkFalse, Shelve, Undo, Unshelve
from tests.support.floor import Floor


def moves(floor):
    return [(each.kind, each.action) for each in floor.events if each.alarm]


def answer(floor, lathe, kind, by="Ana", **fields):
    return floor.feed(lathe.command(kind, by, alarm=floor.status.alarms[0].id, **fields))


def find(floor, lathe, kind):
    (prediction,) = floor.stages[0].process(lathe.air(1))
    found = replace(prediction, findings=(Finding(kind, "the load has gone", "T1"),))
    floor.outputs += floor.stages[1].process([found])
    return floor.estimate().condition


def test_change_soon_is_cleared_when_change_now_replaces_it(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(99))
    assert moves(floor) == [
        *(("change_soon", "raised"), ("change_soon", "cleared"), ("change_now", "raised"))
    ]


def test_each_persons_acknowledgement_is_on_record_and_makes_no_edge_good(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(90))
    for by in ("Ana", "Bo", "Bo"):
        answer(floor, lathe, Acknowledge, by)
    assert [each.by for each in floor.events if each.action == "acknowledged"] == ["Ana", "Bo"]
    assert (floor.status.alarms[0].by, floor.estimate().condition) == ("Bo", "change_soon")


def test_a_shelved_alarm_can_be_brought_back(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(90))
    assert "not shelved" in answer(floor, lathe, Unshelve).refusal
    answer(answer(floor, lathe, Shelve, for_s=3600.0), lathe, Unshelve, "Bo")
    assert (floor.status.alarms[0].state, floor.events[-1].by) == ("unacknowledged", "Bo")


def test_a_wear_alarm_that_was_called_false_comes_back_after_a_tenth_more_work(lathe):
    floor = answer(Floor().feed(lathe.new_edge(), lathe.cut(100)), lathe, MarkFalse)
    assert moves(floor)[-1] == ("change_now", "marked_false")
    assert floor.feed(lathe.cut(9)).estimate().condition == "good"
    assert floor.feed(lathe.cut(2)).estimate().condition == "change_now"


def test_a_fault_that_was_called_false_stays_away_until_it_has_gone_and_come_back(lathe):
    def dead():
        return lathe.cut(3, faults={"sound": "dead"})

    floor = Floor().feed(lathe.cut(1, tool="T1/b"), dead())
    assert floor.estimate("T1/b").condition == "check"
    answer(floor, lathe, MarkFalse).feed(dead())
    assert (floor.status.alarms, floor.estimate("T1/b").condition) == ((), "good")
    assert floor.feed(lathe.cut(20), dead()).raised() == ["sensor_fault"] * 2


def test_an_edge_is_not_good_until_its_breakage_has_ended_and_been_seen(lathe):
    floor = Floor().feed(lathe.new_edge())
    assert [find(floor, lathe, kind) for kind in ("breakage", "sound")] == ["breakage"] * 2
    assert answer(floor, lathe, Acknowledge).estimate().condition == "good"


def test_a_breakage_comes_back_if_the_change_that_answered_it_is_undone(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(30))
    find(floor, lathe, "breakage")
    assert floor.feed(lathe.new_edge()).estimate().condition == "good"
    assert floor.feed(lathe.command(Undo, tool="T1")).estimate().condition == "breakage"
    assert floor.status.alarms[0].message == "lathe, T1: the load has gone"


def test_an_edge_that_was_just_changed_leads_first_day_edges_that_are_due_later(lathe):
    floor = Floor({"tools": {"T1": {"life": "1000s"}, "T2": {"life": "50s"}}})
    for _ in range(3):
        floor.feed(lathe.cut(5), lathe.cut(5, tool="T2"))
    floor.feed(lathe.new_edge("T2"))
    assert min(floor.status.estimates, key=lambda each: each.urgency).edge.tool == "T2"
