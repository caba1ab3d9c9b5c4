"""A shop that names no model, sets no limit and measures no wear learns all the same."""

import re
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from edgelife.dataset import save_dataset
from edgelife.messages import NewEdge
from edgelife.registry import Registry
from edgelife_daq.simulator import simulate
from edgelife_history.store import History
from tests.support.command_line import edgelife
from tests.support.made_up_lives import only_flagged, stopped_at
from tests.support.production import CONTROL_ALONE, MACHINE, START_NS, run_records, simulated


def test_twelve_real_lives_with_no_readings_put_a_sensor_model_into_service(make_shop, turning):
    """Each turning tool is taken to have come out, called worn, as it reached 250 µm."""
    lives = [
        replace(only_flagged(stopped_at(life, end_s)), failed=True) if end_s else only_flagged(life)
        for life in turning.lives
        for end_s in [life.end_s(250)]
    ]
    shop = make_shop({"machines": {"lathe": {"tools": {"T1": {"type": "CNMG 1204"}}}}})
    plant_file = shop.file.read_text()

    def replay(some):
        save_dataset(turning.with_lives(some), file := shop.folder / "lives")
        edgelife("replay", file, "--plant", shop.file)

    replay(lives[:12])
    said = edgelife("retrain", shop.file).stdout
    print(said)
    assert "CNMG-1204: version 1 (auto) is now active" in said

    replay(lives[12:13])
    with closing(History(shop.plant)) as history:
        edge = history.edges("lathe", "T1", 2)[lives[12].failed]  # a fresh one follows a worn one
        estimates = [each for each in history.curve("lathe", edge.id, 9999) if each.age_s]
    assert len(estimates) >= len(lives[12].age_s)
    assert {(each.model, each.method) for each in estimates} == {("CNMG-1204/1", "model")}
    assert shop.file.read_text() == plant_file


def test_a_machine_with_a_control_alone_learns_from_the_changes_that_it_declares(make_shop):
    """Simulated, so it shows the way from the control to a model, and nothing of accuracy."""
    job = {"cuts": [{"tool": "T1", "length": "3s"}]}
    control = ["tool", "running", "program", "parts", "feeding", "load"]
    machine = simulated(CONTROL_ALONE, jobs=[job], reports=control, life_parts=15, parts=170)
    shop = make_shop({"machines": {MACHINE: machine}})
    by_control = {"origin": "control", "reason": "not_given"}
    records = [
        structs.replace(each, **by_control) if type(each) is NewEdge else each
        for each in simulate(MACHINE, shop.plant.machines[MACHINE], START_NS)
    ]
    run = run_records(machine, records)
    written = [*run.predictions, *run.outcomes, *run.events]
    with closing(History(shop.plant)) as history:
        history.write(sorted(written, key=lambda each: each.seq), {})
    said = edgelife("retrain", shop.file).stdout
    print(said)
    # Those that came out just after an alarm count as scheduled.
    assert int(re.search(r"(\d+) came out used up", said)[1]) >= 5
    assert Registry(shop.plant.models).active(f"{MACHINE}.T1")
