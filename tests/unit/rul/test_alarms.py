from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife.messages import SECOND_NS, Acknowledge, Gap, Inspection, Shelve, Tick, Undo
from edgelife_rul.alarms.states import Alarms
from tests.support.floor import Floor, Lathe, force_model

LEAD = {"change_soon": "30s", "change_now": "10s"}


@given(st.lists(st.sampled_from(["trip", "clear", "acknowledge", "shelve", "wait"]), max_size=40))
def test_alarm_states_follow_isa_18_2(moves):
    after = {
        ("normal", "trip"): "unacknowledged",
        ("returned", "trip"): "unacknowledged",
        ("unacknowledged", "clear"): "returned",
        ("acknowledged", "clear"): "normal",
        ("unacknowledged", "acknowledge"): "acknowledged",
        ("returned", "acknowledge"): "normal",
    }
    alarms, lathe, ids, state, cause = Alarms(), Lathe(), [], "normal", False
    for move in moves:
        cause = {"trip": True, "clear": False}.get(move, cause)
        alarm_id = alarms.shown[0].id if alarms.shown else "none"
        with suppress(ValueError):
            transitions = {
                "trip": lambda: alarms.trip("sensor_fault", "", "m", "", 0),
                "clear": lambda: alarms.clear("sensor_fault"),
                "acknowledge": lambda a=alarm_id: alarms.handle(
                    lathe.command(Acknowledge, alarm=a), lathe.now_ns
                ),
                "shelve": lambda a=alarm_id: alarms.handle(
                    lathe.command(Shelve, alarm=a, for_s=5), lathe.now_ns
                ),
                "wait": lambda: alarms.unshelve(lathe.now_ns + 6 * SECOND_NS),
            }[move]()
            ids += [each.id for each in transitions]
        if state == "shelved" and move in ("wait", "acknowledge"):
            state = (
                {"wait": "unacknowledged", "acknowledge": "acknowledged"}[move]
                if cause
                else "normal"
            )
        elif move == "shelve" and state != "normal":
            state = "shelved"
        else:
            state = after.get((state, move), state)
        assert [each.state for each in alarms.shown] == ([] if state == "normal" else [state])
    assert len(set(ids)) == len(ids)


def test_wear_alarms_fire_once_however_the_forecast_wavers(lathe):
    floor = Floor({"tools": {"T1": {"model": "m", "load_rise": 9, **LEAD}}}, {"m/1": force_model()})
    loads = np.linspace(100, 205, 105) + np.random.default_rng(0).normal(0, 8, 105)
    floor.feed(lathe.new_edge(), [lathe.window(float(load)) for load in loads])
    assert floor.raised() == ["change_soon", "change_now"]


def test_acknowledging_is_on_record_and_resets_no_life(lathe):
    floor = Floor({"tools": {"T1": {"life": "100s", **LEAD}}}).feed(lathe.new_edge(), lathe.cut(75))
    assert floor.events[-1].age_s == 70
    floor.feed(command := lathe.command(Acknowledge, alarm=floor.status.alarms[0].id), lathe.cut(1))
    (alarm,) = floor.status.alarms
    assert (alarm.state, alarm.by, alarm.handled_ns) == ("acknowledged", "Ana", command.time_ns)
    assert floor.estimates[-1].age_s == 76


def test_a_new_edge_answers_its_alarms_and_an_undo_brings_them_back(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(99), lathe.new_edge())
    assert floor.status.alarms == ()
    floor.feed(lathe.command(Undo, tool="T1"))
    assert [each.kind for each in floor.status.alarms] == ["change_now"]


def test_a_shelved_alarm_comes_back_on_a_tick(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(99))
    floor.feed(lathe.command(Shelve, alarm=floor.status.alarms[0].id, for_s=60.0))
    for later_s, state in ((59, "shelved"), (61, "unacknowledged")):
        floor.feed(Tick("lathe", 0, lathe.now_ns + later_s * SECOND_NS))
        assert floor.status.alarms[0].state == state


def test_an_alarm_speaks_in_parts_and_the_estimate_in_clock_time(lathe):
    floor = Floor({"tools": {"T1": {"life_parts": 40, "change_soon": "70s"}}}).feed(
        lathe.new_edge()
    )
    for part in range(27):
        floor.feed(lathe.cut(5, parts=part), lathe.air(15, parts=part))
    (event,) = (each for each in floor.events if each.kind == "change_soon")
    assert event.message.startswith("lathe, T1: 14 parts left of its count.")
    estimate = floor.estimates[-1]
    assert estimate.change_in_s.likely == pytest.approx(4 * estimate.rul_s.likely, rel=0.05)


def test_a_rising_load_cuts_the_count_short_and_says_so(lathe):
    floor = Floor({"tools": {"T1": {"life": "1000s", "load_rise": 0.4}}})
    floor.feed(lathe.new_edge(), [lathe.window(100.0 + second / 5) for second in range(150)])
    assert (floor.estimates[10].method, floor.estimates[-1].method) == ("count", "load")
    assert floor.estimates[-1].rul_s.likely == pytest.approx(40, abs=12), "50, if no end is steep"


def test_with_no_model_an_inspection_still_moves_the_estimate(lathe):
    floor = Floor({"tools": {"T1": {"life": "200s", "limit": "250um"}}})
    floor.feed(
        lathe.new_edge(),
        lathe.cut(50),
        lathe.command(Inspection, tool="T1", flutes_um=(90.0, 210.0)),
    )
    before, after = floor.estimates[-2:]
    assert (before.method, after.method) == ("count", "inspection")
    assert after.rul_s.likely < 0.5 * before.rul_s.likely


def test_blind_time_counts_and_marks_the_estimate(lathe):
    floor = Floor().feed(lathe.new_edge(), lathe.cut(5))
    end_ns = lathe.now_ns + 20 * SECOND_NS
    floor.feed(Gap("lathe", 99, end_ns, lathe.now_ns, "overrun", tool="T1", cut_s=20.0))
    assert floor.estimates[-1].age_s == 25
    assert "20 s without signals" in floor.estimates[-1].notes[0]
    assert floor.events[-1].message == "lathe, T1: 20 s of signals were lost: overrun"


def test_time_in_which_the_host_was_down_is_not_the_machines_silence(lathe):
    floor = Floor().feed(lathe.cut(1), Tick("lathe", 0, lathe.now_ns))
    floor.feed(Tick("lathe", 0, lathe.now_ns + 600 * SECOND_NS))
    assert floor.raised() == []


def test_the_alarm_of_an_edge_that_was_already_in_use_says_that_it_is_a_guess(lathe):
    floor = Floor({"tools": {"T1": {"life": "100s"}}}).feed(lathe.cut(80))
    (event,) = (each for each in floor.events if each.kind == "change_soon")
    assert "perhaps 13 s of cutting left of its count, but its age is not known" in event.message
