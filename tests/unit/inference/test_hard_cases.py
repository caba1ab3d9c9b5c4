"""What a plant meets after months, or on a bad day, and a restart would meet again."""

from msgspec.structs import replace

from edgelife.messages import Gap, Inspection, Prediction, Undo
from edgelife.plant import Plant
from edgelife.plant.schema import MAX_TOOLS
from tests.support.floor import Floor, Lathe, force_model

MODELLED = {"limit": "250um", "model": "force"}
COUNTED = {"limit": "250um", "life": "1000s"}


def modelled(**model):
    return Floor({"tools": {"T1": MODELLED}}, {"force/1": force_model(**model)})


def restart_with(floor, tool):
    floor.plant = Plant.model_validate({"machines": {"lathe": {"tools": {"T1": tool}}}})
    floor.restart()


def test_endless_sister_tools_push_out_the_longest_unused():
    lathe, floor = Lathe(), Floor()
    for asset in range(MAX_TOOLS + 2):
        floor.feed(lathe.window(tool="T1/kept"), lathe.window(tool=f"T1/{asset}"))
    assert all(isinstance(each, Prediction) for each in floor.predictions)
    ages_s = {each.edge.tool: each.age_s for each in floor.status.estimates}
    assert len(ages_s) == MAX_TOOLS
    assert ages_s["T1/kept"] == MAX_TOOLS + 2
    assert "T1/0" not in ages_s


def test_a_clock_set_from_1970_leaves_a_state_that_can_be_restored():
    lathe, floor = Lathe(), Floor()
    floor.feed(lathe.cut(2))
    lathe.seq += 1
    floor.feed(Gap("lathe", lathe.seq, lathe.now_ns, 0, "the clock was set", "", "T1", 1e9))
    floor.restart()
    assert floor.feed(lathe.new_edge(), lathe.cut(3)).estimates[-1].age_s == 3


def test_a_model_stops_speaking_once_the_plant_file_lowers_its_limit():
    lathe, floor = Lathe(), modelled()
    floor.feed(lathe.cut(6))
    restart_with(floor, MODELLED | {"limit": "150um"})
    assert floor.feed(lathe.cut(2)).estimates[-1].method == "none"
    assert [event.kind for event in floor.events] == ["model_refused"]


def test_a_model_taken_out_of_the_plant_file_and_put_back_speaks_again():
    lathe, floor = Lathe(), modelled()
    for tool in (MODELLED, COUNTED, MODELLED):
        restart_with(floor, tool)
        floor.feed(lathe.cut(3))
    assert floor.estimates[-1].method == "model"


def test_a_rebuilt_registry_may_give_a_version_number_to_another_model():
    lathe, floor = Lathe(), modelled(steps=3)
    floor.feed(lathe.cut(6))
    floor.bundles = {"force/1": force_model(steps=5)}
    floor.restart()
    assert floor.feed(lathe.cut(1)).predictions[-1].forecast.rul_s == 100


def test_an_undo_keeps_the_reading_that_was_entered_on_the_mistaken_edge():
    lathe, floor = Lathe(), Floor({"tools": {"T1": COUNTED}})
    floor.feed(lathe.new_edge(), lathe.cut(100), lathe.new_edge(), lathe.cut(5))
    floor.feed(lathe.command(Inspection, tool="T1", flutes_um=(300.0,)))
    assert floor.feed(lathe.command(Undo, tool="T1")).estimates[-1].rul_s.likely == 0


def test_a_refused_reading_is_taken_once_the_cause_is_mended():
    lathe, floor = Lathe(), Floor()
    floor.feed(lathe.cut(5))
    reading = lathe.command(Inspection, tool="T1", flutes_um=(90.0,), removed=True)
    again = replace(reading, time_ns=reading.time_ns + 1)
    floor.feed(reading, reading, lathe.new_edge(), again, again)
    refused = [bool(each.refusal) for each in floor.status.receipts]
    assert refused == [True, False, False]


def test_a_life_in_parts_says_why_it_gives_no_estimate_without_a_counter():
    floor = Floor({"tools": {"T1": {"life_parts": 5}}}).feed(Lathe().cut(3))
    assert "no whole part" in floor.estimates[-1].notes[0]
