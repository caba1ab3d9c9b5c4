from edgelife.messages import SECOND_NS, Interval
from edgelife_fleet.pick_list import pick_list
from edgelife_fleet.view import PlantView
from tests.support.statuses import estimate, plant_of, status

NOON_NS = 1_800_000_000 * SECOND_NS


def due(tool, in_s, **fields):
    by_the_clock = Interval(in_s, in_s, in_s)
    return estimate("lathe", tool, change_in_s=by_the_clock, due_in_s=in_s, **fields)


def picked(*estimates, within_s=3600):
    view = PlantView(plant_of("lathe"), lambda: NOON_NS)
    view.update(status("lathe", *estimates, time_ns=NOON_NS))
    return pick_list(view.machines(), NOON_NS + within_s * SECOND_NS)


def test_edges_come_by_clock_time_after_those_to_be_changed_now():
    found = picked(
        due("later", 3700),
        due("warned", 3000, condition="change_soon"),
        due("busy", 600),
        due("broken", 9000, condition="breakage"),
        due("parked", 10, parked=True),
        due("spent sister", 0, condition="change_now", parked=True),
    )
    assert [pick.estimate.edge.tool for pick in found.picks] == [
        "broken",
        "spent sister",
        "busy",
        "warned",
    ]
    assert [pick.due_ns for pick in found.picks][1:3] == [None, NOON_NS + 600 * SECOND_NS]


def test_a_short_life_needs_several_edges_and_a_type_is_totalled():
    found = picked(
        due("T1", 600, fresh_lasts_s=1400, tool_type="CNMG"),
        due("T2", 0, fresh_lasts_s=2000, tool_type="CNMG", condition="change_now"),
        due("T3", 600),
    )
    assert found.totals() == [("CNMG", 5), ("lathe T3", 1)]


def test_cutting_time_is_never_taken_for_clock_time():
    found = picked(estimate("lathe", "no pace yet", 60), estimate("lathe", "no estimate", None))
    assert (found.picks, found.untimed) == ([], 2)
