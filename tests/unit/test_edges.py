import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife.messages import SECOND_NS, Inspection, Undo
from edgelife_inference.edges.odometer import Odometer
from tests.support.floor import Floor, Lathe

HOUR_NS = 3600 * SECOND_NS


@pytest.fixture
def lathe():
    return Lathe()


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


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9)), min_size=20, max_size=300))
def test_the_odometer_stays_small_and_exact_across_long_stops(cuts):
    odometer, now_s, stops = Odometer(), 0, []
    for number, (cut_s, pause_s) in enumerate(cuts):
        for _ in range(cut_s):
            odometer.advance((now_s := now_s + 1) * SECOND_NS, 1.0)
        if number % 25 == 0:
            stops.append((now_s + 450, odometer.cut_s))
        now_s += 900 if number % 25 == 0 else pause_s
    assert odometer.cut_s == sum(cut_s for cut_s, _ in cuts)
    assert len(odometer.marks) <= 6144
    for time_s, reading_s in stops:
        assert odometer.at(time_s * SECOND_NS).cut_s == pytest.approx(reading_s, abs=1e-6)


def test_an_edge_that_is_declared_late_is_not_compared_with_its_own_worn_cuts(lathe):
    def wear(floor, seconds, start=0):
        return floor.feed([lathe.window(100.0 + second / 2) for second in range(start, seconds)])

    floor = wear(Floor({"tools": {"T1": {"life": "1000s"}}}).feed(lathe.new_edge()), 70)
    changed_ns = floor.feed(lathe.air(20)).predictions[-1].time_ns
    wear(wear(floor, 50).feed(lathe.new_edge(at_ns=changed_ns)), 65, start=50)
    assert (floor.estimates[-1].age_s, floor.estimates[-1].method) == (65, "load")
    assert floor.estimates[-1].rul_s.likely < 40
