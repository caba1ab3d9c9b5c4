import pytest

from edgelife.messages import LifeCounter, Undo
from edgelife.tooling.end_of_life import doubt_about_age
from tests.support.floor import Floor, Lathe


class Cycles(Lathe):
    """T1 cuts for 4 s in each part. T2 is a small drill, which never moves the load."""

    parts = 0

    def make(self, parts, counted=True):
        records = []
        for _ in range(parts):
            said = {"parts": self.parts if counted else None, "running": True}
            records += self.cut(4, **said) + self.air(3, "T2", **said)
            self.parts += 1
            records += self.air(1, "T3", parts=self.parts if counted else None, running=False)
        return records

    def counter(self, used, limit=None, unit="parts", tool="T1"):
        return self.command(LifeCounter, "nc", tool=tool, unit=unit, used=used, limit=limit)

    def reset(self, tool="T1"):
        return self.new_edge(tool, "not_given", by="nc", origin="control")


@pytest.fixture
def lathe():
    return Cycles()


def floor_of(**tools):
    return Floor({"tools": {"T1": {}, "T2": {}, "T3": {}} | tools})


def conditions(floor, lathe, parts, tool):
    return [floor.feed(lathe.make(1)).estimate(tool).condition for _ in range(parts)]


@pytest.mark.parametrize("tool", ["T1", "T2"])
@pytest.mark.parametrize("count", [1, 5, 20, 60])
def test_a_count_in_parts_alarms_by_its_last_part_and_not_long_before(lathe, tool, count):
    floor = floor_of(**{tool: {"life_parts": count}}).feed(lathe.new_edge(tool))
    made = conditions(floor, lathe, count, tool).index("change_now") + 1
    assert 0.95 * count <= made <= count
    assert floor.estimate(tool).edge.parts == count


def test_a_tool_that_was_only_in_the_spindle_of_a_stopped_machine_makes_no_parts(lathe):
    floor = floor_of().feed(lathe.make(5))
    assert [floor.estimate(tool).edge.parts for tool in ("T1", "T2", "T3")] == [5, 5, None]


def test_a_drill_that_never_ages_says_how_many_parts_and_how_long_it_has_left(lathe):
    floor = floor_of(T2={"life_parts": 20}).feed(lathe.new_edge("T2"), lathe.make(12))
    estimate = floor.estimate("T2")
    assert (estimate.age_s, estimate.rul_s, estimate.parts.likely) == (0, None, 8)
    assert estimate.change_in_s.likely == pytest.approx(8 * 8, rel=0.1)
    assert "not seen to cut" in estimate.notes[0]


@pytest.mark.parametrize("counted", [True, False])
def test_a_tool_that_never_ages_and_has_no_count_in_parts_is_not_silent(lathe, counted):
    floor = floor_of(T2={"life": "100s"}).feed(lathe.new_edge("T2"), lathe.make(4, counted))
    assert (floor.raised(), floor.estimate("T2").condition) == (["not_ageing"], "check")
    assert floor.feed(lathe.cut(1, tool="T2")).estimate("T2").condition == "good"


def test_a_part_belongs_to_the_edge_that_cut_it_although_the_counter_moves_after_the_change(lathe):
    floor = floor_of().feed(lathe.new_edge(), lathe.make(3), lathe.cut(4, parts=3))
    floor.feed(lathe.new_edge(), lathe.air(1, parts=4, running=False))
    assert [s.edge.parts for s in floor.stories.values() if s.edge.tool == "T1"] == [4, 0]


def test_what_was_cut_before_parts_were_counted_becomes_parts(lathe):
    floor = floor_of().feed(lathe.new_edge(), lathe.make(10, counted=False))
    assert floor.estimate().edge.parts is None
    assert floor.feed(lathe.make(3)).estimate().edge.parts == 13


def test_a_count_goes_on_by_cutting_time_when_the_part_counter_dies(lathe):
    floor = floor_of(T1={"life_parts": 20}).feed(lathe.new_edge(), lathe.make(5))
    assert floor.feed(lathe.make(15, counted=False)).estimate().condition == "change_now"


def test_the_controls_counter_gives_a_first_day_edge_its_age_and_its_count(lathe):
    floor = floor_of().feed(lathe.make(1), lathe.counter(31, 40))
    estimate = floor.estimate()
    assert (estimate.edge.known_age, estimate.edge.parts, estimate.parts.likely) == (True, 31, 9)
    assert conditions(floor, lathe, 9, "T1").index("change_now") == 7
    assert floor.estimate().age_s == 4 * 40
    assert doubt_about_age(floor.estimate().edge, 160) == "with unwatched time"


def test_a_counter_of_parts_gives_no_age_in_seconds_until_a_part_has_been_timed(lathe):
    floor = floor_of(T1={"life": "200s"}).feed(lathe.counter(30))
    assert not floor.estimate().edge.known_age
    estimate = floor.feed(lathe.make(2)).estimate()
    assert (estimate.edge.known_age, estimate.rul_s.likely) == (True, 200 - 4 * 32)


def test_a_counter_of_time_gives_an_age_and_the_plants_own_count_comes_first(lathe):
    floor = floor_of(T1={"life": "500s"}).feed(lathe.cut(5), lathe.counter(300, 900, "s"))
    assert (floor.estimate().age_s, floor.estimate().rul_s.likely) == (300, 200)


def test_a_counter_that_runs_ahead_of_the_load_still_gets_its_alarm_in_time(lathe):
    floor = floor_of().feed(lathe.reset(), lathe.counter(0, 100, "s"))
    for used in range(10, 101, 10):
        floor.feed(lathe.cut(6), lathe.counter(used, 100, "s"))
    estimate = floor.estimate()
    assert (estimate.condition, estimate.age_s, estimate.edge.unwatched_s) == ("change_now", 60, 0)


def test_a_counter_that_no_one_reset_does_not_age_the_edge_that_a_person_declared(lathe):
    floor = floor_of().feed(lathe.make(2), lathe.counter(38, 40), lathe.new_edge())
    floor.feed(lathe.make(2), lathe.counter(40, 40))
    assert (floor.estimate().parts.likely, floor.estimate().condition) == (38, "good")
    assert floor.feed(lathe.command(Undo, tool="T1")).estimate().condition == "change_now"


def test_a_reset_in_an_outage_starts_an_edge_with_the_parts_that_it_has_made(lathe):
    floor = floor_of().feed(lathe.make(3), lathe.counter(30, 40))
    floor.feed(lathe.reset(), lathe.counter(7, 40))
    assert (floor.estimate().edge.parts, floor.estimate().age_s) == (7, 28)


def test_with_no_part_counter_the_life_counter_counts_the_parts(lathe):
    floor = floor_of().feed(lathe.reset(), lathe.counter(0, 10))
    for used in range(1, 7):
        floor.feed(lathe.make(1, counted=False), lathe.counter(used, 10))
    estimate = floor.estimate()
    assert (estimate.edge.parts, estimate.rul_s.likely, estimate.edge.unwatched_s) == (6, 16, 0)


def test_the_unused_tools_of_a_controls_table_are_not_shown(lathe):
    floor = floor_of().feed(lathe.cut(1), lathe.counter(5, 9, tool="T77"))
    assert [each.edge.tool for each in floor.status.estimates] == ["T1"]


def test_a_setter_who_starts_and_stops_the_spindle_raises_no_alarm(lathe):
    floor = floor_of(T1={"life": "100s"}).feed(lathe.cut(4, running=True))
    for _ in range(5):
        floor.feed(lathe.air(9, running=False), lathe.air(9, running=True))
    assert floor.raised() == []


def test_an_estimate_says_how_long_a_fresh_edge_would_last_by_the_clock(lathe):
    floor = floor_of(T1={"life": "100s"}, T2={"life_parts": 20}).feed(lathe.make(30))
    assert floor.estimate("T1").fresh_lasts_s == pytest.approx(25 * 8, rel=0.05)
    assert floor.estimate("T2").fresh_lasts_s == pytest.approx(20 * 8, rel=0.05)


def test_a_counter_that_is_set_to_a_wild_figure_ages_nothing(lathe):
    floor = floor_of().feed(lathe.new_edge(), lathe.make(3), lathe.air(1, parts=10**9))
    floor.feed(lathe.counter(0), lathe.counter(999_999_999))
    assert (floor.estimate().edge.parts, floor.estimate().age_s) == (3, 12)
