"""The history of a part program, as the real stages tell it."""

from contextlib import closing

import numpy as np
import pytest

from edgelife_history.export import export_lives
from edgelife_history.store import History
from tests.support.past import plant_in
from tests.support.production import MACHINE, run_simulated, simulated

CUTS = [
    {"tool": "T1", "length": "2s"},
    {"tool": "T1", "length": "0.6s", "load": 0.6, "shape": "tapered"},
    {"tool": "T2", "length": "0.8s", "load": 0.7},
]
TOOLS = {tool: {"type": tool, "life_parts": 15, "price": 6} for tool in ("T1", "T2")}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    jobs = [{"name": "O7", "cuts": CUTS, "parts": 1000}]
    settings = simulated({"tools": TOOLS}, jobs=jobs, parts=130, life_parts=20, scatter=0.05)
    run = run_simulated(settings)
    plant = plant_in(tmp_path_factory.mktemp("plant"), machines={MACHINE: settings})
    records = [*run.predictions, *run.outcomes, *run.estimates, *run.events]
    with closing(History(plant)) as history:
        history.write(sorted(records, key=lambda each: each.seq), {})
        yield history, plant


@pytest.mark.parametrize("tool", TOOLS)
def test_an_edge_has_a_load_for_each_part_and_it_rises(made, tool):
    history, _ = made
    (edge,) = history.edges(MACHINE, tool, 1, offset=1)
    loads = history.part_loads(MACHINE, edge.id, 100)
    assert len(loads.trend) == pytest.approx(edge.parts, abs=1)
    assert loads.trend[-1][1] > loads.trend[0][1] + 0.1
    assert loads.last.job == "O7"


@pytest.mark.parametrize("tool", TOOLS)
def test_short_cuts_give_lives_with_rises_parts_and_a_job(made, tool):
    dataset = export_lives(*made, lambda _, name, __: name == tool, 99).dataset
    life = dataset.lives[-2]
    rise = life.values[:, dataset.about.columns.index("spindle_current_level_rise")]
    assert np.isfinite(rise).mean() > 0.9
    assert rise[-1] > np.nanmin(rise) + 0.1
    assert (life.context["job"], life.parts) == ("O7", pytest.approx(21, abs=4))


def test_a_part_costs_about_a_twentieth_of_an_edge(made):
    costs = made[0].money(0, 2**62).types
    assert [each.per_part for each in costs] == pytest.approx([6 / 21] * 2, rel=0.1)
