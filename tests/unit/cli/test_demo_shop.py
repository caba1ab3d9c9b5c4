"""The demo's shop tells the story that its plant file and the manual promise."""

from edgelife.messages import SECOND_NS
from edgelife.plant import load_plant
from edgelife_cli.demo import SHOP
from tests.support.production import START_NS, run_simulated


def first_minutes(name, minutes):
    """The run, and a clock that counts seconds from the demo's start."""
    machine = load_plant(SHOP / "plant.yaml").machines[name]
    head_start_s = machine.source.head_start_s
    source = machine.source.model_copy(update={"duration_s": head_start_s + 60 * minutes})
    run = run_simulated(machine.model_copy(update={"source": source}), name=name)
    return run, lambda record: (record.time_ns - START_NS) / SECOND_NS - head_start_s


def test_the_grooving_insert_breaks_within_half_a_minute():
    run, seconds_in = first_minutes("lathe-1", 1)
    (alarm,) = run.raised("breakage", "edge_changed", "sensor_fault")
    assert (alarm.kind, alarm.tool) == ("breakage", "T3")
    assert 5 < seconds_in(alarm) < 30


def test_a_control_alone_warns_of_an_edge_of_unknown_age():
    run, _ = first_minutes("lathe-2", 2)
    assert not any(estimate.edge.known_age for estimate in run.estimates)
    assert run.raised("change_soon", "change_now")
    assert not run.raised("breakage", "edge_changed", "sensor_fault")


def test_the_change_that_no_one_entered_is_found():
    run, _ = first_minutes("mill-1", 2)
    inferred = {p.edge.id: p.edge.tool for p in run.predictions if p.edge.origin == "signals"}
    assert list(inferred.values()) == ["T1"]
    assert not run.raised("breakage", "sensor_fault")
