import pytest
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, GiveReason, Inspection, Undo
from tests.support.floor import Floor

HOUR_NS = 3600 * SECOND_NS


def test_a_backdated_edge_takes_the_cutting_done_since_then(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(20), lathe.air(60))
    changed_ns = lathe.now_ns - 30 * SECOND_NS
    floor.feed(lathe.cut(7), lathe.new_edge(at_ns=changed_ns))
    old, new = (story.edge for story in floor.predictions[-1].stories)
    assert (old.end_s - old.start_s, old.reason, old.ended_ns) == (20, "worn", changed_ns)
    assert (floor.estimates[-1].edge, floor.estimates[-1].age_s) == (new, 7)


def test_an_undo_gives_the_old_edge_its_life_and_the_cutting_since(lathe):
    floor = Floor().feed(first := lathe.new_edge(), lathe.cut(20), lathe.new_edge(), lathe.cut(5))
    floor.feed(lathe.command(Undo, tool="T1"))
    assert (floor.estimates[-1].edge.id, floor.estimates[-1].age_s) == (first.id, 25)
    floor.feed(lathe.command(Undo, tool="T1"))
    assert "no edge change" in floor.status.receipts[-1].refusal


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"tool": "T7"}, "there is no tool T7; this machine has T1"),
        ({"ago_ns": 25 * HOUR_NS}, "more than 24 hours ago"),
        ({"ago_ns": -HOUR_NS}, "in the future"),
        ({"ago_ns": HOUR_NS}, "before the edge in use went in"),
    ],
)
def test_a_new_edge_that_cannot_be_right_is_refused_and_changes_nothing(lathe, fields, refusal):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(9))
    at_ns = lathe.now_ns - fields.get("ago_ns", 0)
    floor.feed(lathe.new_edge(fields.get("tool", "T1"), at_ns=at_ns), lathe.cut(1))
    assert refusal in floor.status.receipts[-1].refusal
    assert floor.estimates[-1].age_s == 10


def test_a_late_inspection_attaches_to_the_edge_that_was_measured(lathe):
    floor = Floor().feed(first := lathe.new_edge(), lathe.cut(12))
    measured_ns = lathe.now_ns
    floor.feed(lathe.cut(8), lathe.air(5), lathe.new_edge(), lathe.cut(30))
    for fields, odometer_s in (({"at_ns": measured_ns}, 12), ({"removed": True}, 20)):
        floor.feed(lathe.command(Inspection, tool="1", flutes_um=(120.0, 135.0), **fields))
        story = floor.predictions[-1].stories[0]
        assert story.edge.id == first.id
        assert story.readings[-1].age_s == pytest.approx(odometer_s)


def test_millimetres_entered_as_micrometres_are_caught(lathe):
    floor = Floor().feed(lathe.cut(3), lathe.command(Inspection, tool="T1", flutes_um=(0.18,)))
    assert "is it 0.18 mm?" in floor.status.receipts[-1].refusal


def test_sister_tools_have_lives_of_their_own_and_one_set_of_settings(lathe):
    floor = Floor().feed(lathe.new_edge("1/a"), lathe.new_edge("1/b"))
    floor.feed(lathe.cut(10, tool="1/a"), lathe.cut(4, tool="1/b"), lathe.new_edge("T1"))
    left_s = {each.edge.tool: each.rul_s.likely for each in floor.status.estimates}
    assert left_s == {"T1/a": 90, "T1/b": 96}
    assert "name one of T1/a, T1/b" in floor.status.receipts[-1].refusal


def test_an_edge_already_in_use_says_that_its_age_is_unknown(lathe):
    estimate = Floor().feed(lathe.cut(10)).estimates[-1]
    assert not estimate.edge.known_age
    assert (estimate.rul_s.low, estimate.rul_s.likely) == (0, 45)
    assert "already in use" in estimate.notes[0]


def test_an_edge_that_is_declared_late_is_not_compared_with_its_own_worn_cuts(lathe):
    def wear(floor, seconds, start=0):
        return floor.feed([lathe.window(100.0 + second / 2) for second in range(start, seconds)])

    floor = wear(Floor({"tools": {"T1": {"life": "1000s"}}}).feed(lathe.new_edge()), 70)
    changed_ns = floor.feed(lathe.air(20)).predictions[-1].time_ns
    wear(wear(floor, 50).feed(lathe.new_edge(at_ns=changed_ns)), 65, start=50)
    assert (floor.estimates[-1].age_s, floor.estimates[-1].method) == (65, "load")
    assert floor.estimates[-1].rul_s.likely < 40


def ages_s(floor):
    return [story.age_s for story in floor.stories.values()]


@pytest.mark.parametrize("named", [True, False])
def test_two_tablets_that_undo_one_mistake_leave_the_real_change_before_it(lathe, named):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(80), real := lathe.new_edge(), lathe.cut(40))
    floor.feed(mistake := lathe.new_edge(), lathe.cut(2))
    for by in ("Ana", "Bo"):
        floor.feed(lathe.command(Undo, by, tool="T1", edge=mistake.id if named else ""))
    assert ("already been undone" if named else "Ana has just undone") in floor.refusal
    assert (floor.estimate().edge.id, floor.estimate().age_s) == (real.id, 42)


def test_an_undo_of_a_change_that_another_has_followed_is_refused(lathe):
    floor = Floor().feed(lathe.cut(9), seen := lathe.new_edge(), lathe.cut(40), lathe.new_edge())
    assert "changed again" in floor.feed(lathe.command(Undo, tool="T1", edge=seen.id)).refusal


@pytest.mark.parametrize("second", ["Bo", "Ana"])
def test_one_change_declared_twice_5_s_apart_makes_no_5_s_life(lathe, second):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(80), lathe.new_edge(), lathe.cut(5))
    floor.feed(lathe.new_edge(by=second))
    assert ages_s(floor) == [80, 5]
    assert floor.status.receipts[-1].note.startswith("Ana had already declared")
    assert [event.kind for event in floor.events].count("new_edge") == 1


def test_an_edge_that_breaks_at_once_is_a_life_of_its_own(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(80), lathe.new_edge(), lathe.cut(5))
    assert ages_s(floor.feed(lathe.new_edge(reason="broken", by="Bo"))) == [80, 5, 0]


def test_a_form_that_still_showed_the_old_edge_declares_the_same_change(lathe):
    floor = Floor().feed(old := lathe.new_edge(), lathe.cut(80), lathe.new_edge(), lathe.cut(60))
    assert ages_s(floor.feed(lathe.new_edge(by="Bo", replaces=old.id))) == [80, 60]


def test_undoing_a_second_declaration_leaves_the_first(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(80), lathe.new_edge(), lathe.cut(5))
    floor.feed(lathe.new_edge(by="Bo"), lathe.command(Undo, "Bo", tool="T1"))
    assert (floor.estimate().age_s, floor.refusal) == (5, "")
    assert floor.feed(lathe.command(Undo, "Bo", tool="T1")).estimate().age_s == 85


@pytest.mark.parametrize("control_first", [True, False])
def test_a_change_that_the_control_and_a_person_both_declare_is_one(lathe, control_first):
    said = [{"by": "control", "origin": "control", "reason": "not_given"}, {"reason": "chipped"}]
    first, second = said if control_first else said[::-1]
    floor = Floor({"tools": {"T1": {"life": "1000s"}}}).feed(lathe.new_edge(), lathe.cut(900))
    floor.feed(lathe.new_edge(**first), lathe.cut(100), lathe.air(500), lathe.new_edge(**second))
    assert [(s.age_s, s.edge.reason) for s in floor.stories.values()] == [
        *((900, "chipped"), (100, None))
    ]


def test_a_reason_that_was_not_given_is_filled_in_later(lathe):
    floor = Floor().feed(first := lathe.new_edge(), lathe.cut(80))
    for _ in range(2):
        floor.feed(lathe.new_edge(reason="not_given", by="nc", origin="control"), lathe.cut(8))
    floor.feed(lathe.command(GiveReason, tool="T1", edge=first.id, reason="broken"))
    assert [story.edge.reason for story in floor.stories.values()] == ["broken", "not_given", None]


@pytest.mark.parametrize("ahead_s", [-600, 600])
def test_a_senders_clock_decides_nothing_of_the_order(lathe, ahead_s):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(50))
    floor.feed(replace(lathe.new_edge(), time_ns=lathe.now_ns + ahead_s * SECOND_NS), lathe.cut(30))
    assert ages_s(floor.feed(lathe.new_edge())) == [50, 30, 0]


@pytest.mark.parametrize("kind", ["change", "refused undo", "air"])
def test_what_is_said_of_a_station_before_any_sister_has_cut_leaves_no_phantom(lathe, kind):
    early = {
        "change": lathe.new_edge("T1"),
        "refused undo": lathe.command(Undo, tool="T1"),
        "air": lathe.air(2),
    }
    floor = Floor().feed(early[kind], lathe.cut(50, tool="1/a"))
    assert [(e.edge.tool, e.edge.known_age) for e in floor.status.estimates] == [
        ("T1/a", kind == "change")
    ]
    assert floor.feed(lathe.new_edge("T1")).estimate("T1/a").age_s == 0
    assert {story.edge.tool for story in floor.stories.values()} == {"T1/a"}


def test_a_station_that_no_file_lists_is_one_tool_however_it_is_spelled(lathe):
    floor = Floor({"tools": {}}).feed(lathe.cut(50, tool="7"), lathe.new_edge("T07"))
    assert [(each.edge.tool, each.age_s) for each in floor.status.estimates] == [("7", 0)]
