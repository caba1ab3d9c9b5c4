import pytest

from edgelife.messages import SECOND_NS, Inspection, Undo, Withdraw
from tests.support.floor import Floor, Lathe, force_model

COUNTED = {"tools": {"T1": {"life": "1000s", "limit": "250um"}}}


def measure(lathe, wear_um, **fields):
    return lathe.command(Inspection, tool="T1", flutes_um=(float(wear_um),), **fields)


def readings(floor):
    return [[(r.age_s, *r.flutes_um) for r in story.readings] for story in floor.stories.values()]


def alarms(floor):
    return [each.kind for each in floor.status.alarms]


@pytest.mark.parametrize("cut_between_s", [0, 10])
def test_a_reading_entered_again_ends_its_alarm_and_the_true_one_raises_it(lathe, cut_between_s):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(300), measure(lathe, 310))
    assert alarms(floor) == ["change_now"]
    floor.feed(lathe.cut(cut_between_s), measure(lathe, 130))
    assert (alarms(floor), readings(floor)) == ([], [[(300 + cut_between_s, 130)]])
    assert (floor.events[-1].kind, floor.events[-1].action) == ("change_now", "cleared")
    floor.feed(lathe.cut(50), measure(lathe, 252))
    assert floor.raised() == ["change_now", "change_now"]
    assert floor.estimate().wear_um == 252


def test_with_no_count_a_slip_leaves_no_mark_on_the_life():
    def left_s(*entered):
        lathe = Lathe()
        floor = Floor({"tools": {"T1": {"limit": "250um"}}}).feed(lathe.new_edge(), lathe.cut(100))
        return floor.feed([measure(lathe, each) for each in entered]).estimate().rul_s

    assert left_s(13, 130) == left_s(130) != left_s(13)


def test_a_correction_may_be_dated_before_the_reading_that_it_corrects(lathe):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(300), typo := measure(lathe, 310))
    floor.feed(measure(lathe, 130, corrects=typo.id, at_ns=lathe.now_ns - 60 * SECOND_NS))
    assert (alarms(floor), readings(floor)) == ([], [[(pytest.approx(240), 130)]])


def test_a_withdrawn_reading_leaves_a_models_estimate_as_if_it_had_never_been():
    def estimate(slip):
        lathe, settings = Lathe(start_ns=10**18), {"tools": {"T1": {"model": "m"}}}
        floor = Floor(settings, {"m/1": force_model()}).feed(lathe.new_edge())
        for second in range(60):
            floor.feed(lathe.window(100.0 + second))
            if second == 20:
                floor.feed(measure(lathe, 60))
            elif slip and second == 30:
                floor.feed(typo := measure(lathe, 600))
            elif slip and second == 59:
                floor.feed(lathe.command(Withdraw, tool="T1", reading=typo.id))
        return floor.estimate().rul_s, floor.estimate().wear_um, alarms(floor)

    assert estimate(slip=True) == estimate(slip=False)


@pytest.mark.parametrize("cut_between_s", [0, 200])
def test_two_changes_and_two_undos_keep_the_edges_reading(lathe, cut_between_s):
    floor = Floor(COUNTED).feed(lathe.cut(5), first := lathe.new_edge(), lathe.cut(100))
    floor.feed(measure(lathe, 300), lathe.new_edge(), lathe.cut(cut_between_s), lathe.new_edge())
    floor.feed(lathe.command(Undo, tool="T1"), lathe.command(Undo, tool="T1"))
    assert (floor.estimate().edge.id, floor.estimate().rul_s.likely) == (first.id, 0)
    assert alarms(floor) == ["change_now"]


def test_a_change_backdated_past_a_reading_gives_it_to_the_new_edge_and_its_estimate(lathe):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(500), lathe.air(9))
    changed_ns = lathe.now_ns
    floor.feed(lathe.cut(100), measure(lathe, 260), lathe.new_edge(at_ns=changed_ns))
    assert (readings(floor), floor.estimate().rul_s.likely) == ([[], [(100, 260)]], 0)


def test_a_reading_taken_in_the_stop_of_a_backdated_change_stays_with_the_worn_edge(lathe):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(500), lathe.air(90))
    floor.feed(measure(lathe, 260), lathe.new_edge(at_ns=lathe.now_ns - 60 * SECOND_NS))
    assert (readings(floor), alarms(floor)) == ([[(500, 260)], []], [])


def test_taken_out_a_minute_ago_is_the_edge_that_has_just_come_out(lathe):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(300), lathe.new_edge(), lathe.cut(100))
    a_minute_ago = lathe.now_ns - 60 * SECOND_NS
    floor.feed(lathe.new_edge(), measure(lathe, 240, removed=True, at_ns=a_minute_ago))
    assert readings(floor) == [[], [(100, 240)], []]


def test_a_sheets_row_for_a_removed_edge_is_of_the_last_that_was_out_by_then(lathe):
    floor = Floor(COUNTED).feed(lathe.new_edge(), lathe.cut(300), lathe.new_edge(), lathe.cut(600))
    measured_ns = lathe.now_ns
    floor.feed(lathe.cut(400), lathe.new_edge(), lathe.cut(600))
    floor.feed(measure(lathe, 240, removed=True, at_ns=measured_ns))
    assert readings(floor) == [[(300, 240)], [], []]


def test_a_reading_goes_to_the_edge_that_its_sender_was_shown(lathe):
    floor = Floor(COUNTED).feed(shown := lathe.new_edge(), lathe.cut(300), lathe.new_edge())
    floor.feed(lathe.cut(5), measure(lathe, 260, edge=shown.id))
    assert (readings(floor), alarms(floor)) == ([[(300, 260)], []], [])
