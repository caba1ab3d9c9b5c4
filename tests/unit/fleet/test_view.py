import pytest
from prometheus_client import CollectorRegistry

from edgelife.messages import SECOND_NS
from edgelife.plant import Plant
from edgelife_fleet.gauges import ToolGauges
from edgelife_fleet.view import STALE_AFTER_S, PlantView
from tests.support.statuses import alarm, estimate, plant_of, status

NOON_NS = 1_800_000_000 * SECOND_NS
HOUR_NS = 3600 * SECOND_NS
TOO_LONG_NS = (STALE_AFTER_S + 1) * SECOND_NS


@pytest.fixture
def view():
    return PlantView(plant_of("lathe", "mill"), lambda: NOON_NS)


def freshness(view, later_ns=0):
    return view.machine("lathe").freshness(NOON_NS + later_ns)


def gauge(view, name, **labels):
    registry = CollectorRegistry()
    registry.register(ToolGauges(view))
    return registry.get_sample_value(f"edgelife_{name}", {"machine": "lathe"} | labels)


def test_the_highest_number_wins_in_any_order(view):
    for seq in (2, 3, 1):
        view.update(status("lathe", seq=seq))
    assert view.machine("lathe").status.seq == 3


def test_a_machine_shows_once_the_plant_has_it(view):
    view.update(status("press"))
    assert [machine.name for machine in view.machines()] == ["lathe", "mill"]
    view.plant.machines["press"] = view.plant.machines["mill"]
    view.update(status("press"))
    assert view.machines()[-1].status.machine == "press"


def test_a_machine_is_live_until_its_statuses_stop(view):
    assert freshness(view) == "waiting"
    view.update(status("lathe", time_ns=NOON_NS))
    assert (freshness(view), freshness(view, TOO_LONG_NS)) == ("live", "stale")


def test_an_old_status_that_was_only_just_read_is_stale(view):
    view.update(status("lathe", time_ns=NOON_NS - HOUR_NS))
    assert freshness(view) == "stale"


def test_a_clock_that_runs_ahead_cannot_hide_a_stop(view):
    view.update(status("lathe", time_ns=NOON_NS + HOUR_NS))
    assert freshness(view, TOO_LONG_NS) == "stale"


def test_a_late_window_after_a_tick_does_not_make_the_machine_flicker(view):
    view.update(status("lathe", seq=1, time_ns=NOON_NS))
    view.update(status("lathe", seq=2, time_ns=NOON_NS - HOUR_NS))
    assert freshness(view) == "live"


def test_a_replay_target_is_never_stale():
    view = PlantView(Plant.model_validate({"machines": {"lathe": {}}}))
    view.update(status("lathe", time_ns=1))
    assert freshness(view) == "replay"


def test_gauges_are_in_base_units_and_absent_where_nothing_is_known(view):
    known, unknown = (
        estimate("lathe", "T4", 100, wear_um=180, condition="change_now"),
        estimate("lathe", "T1", None),
    )
    alarms = [alarm("change_now", "T4")]
    view.update(status("lathe", known, unknown, alarms=alarms, time_ns=NOON_NS - HOUR_NS))
    expected = {
        "remaining_life_seconds": 100,
        "remaining_life_low_seconds": 70,
        "remaining_life_high_seconds": 140,
        "age_seconds": 300,
        "wear_meters": 180e-6,
        "wear_limit_meters": 250e-6,
        "alarm_level": 2,
    }
    assert {name: gauge(view, f"tool_{name}", tool="T4") for name in expected} == pytest.approx(
        expected
    )
    assert gauge(view, "tool_remaining_life_seconds", tool="T1") is None
    assert gauge(view, "alarms", tool="T4", kind="change_now", state="unacknowledged") == 1
    assert gauge(view, "machine_status_age_seconds") == 3600


def test_sister_tools_share_one_series_that_follows_the_one_last_used(view):
    sisters = [estimate("lathe", f"T4/{n}", 100 * n, time_ns=n) for n in (1, 3, 2)]
    view.update(status("lathe", *sisters))
    assert gauge(view, "tool_remaining_life_seconds", tool="T4") == 300
    assert gauge(view, "tool_remaining_life_seconds", tool="T4/3") is None


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("T1", "1"),
        ("1", "1"),
        ("t04", "T4"),
        ("4/a", "T4/A"),
        ("Drill-8", "T5/drill-8"),
        ("T9", "T9"),
    ],
)
def test_a_tool_is_found_under_the_name_that_the_chain_keeps(view, typed, name):
    view.update(status("lathe", *(estimate("lathe", each) for each in ("1", "T4/A", "T5/drill-8"))))
    assert view.machine("lathe").tool_name(typed) == name
