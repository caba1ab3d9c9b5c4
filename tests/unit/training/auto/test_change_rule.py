"""How the change rule is chosen, and how the live stages follow it."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from edgelife.bundle import Bundle, Manifest
from edgelife.dataset import Life
from edgelife.messages import Inspection
from edgelife.prior import ChangeRule, Prior
from edgelife_training.change_rule import Forecasts, choose_count_s, choose_rule
from edgelife_training.settings import Settings
from tests.support.floor import Floor, Lathe, force_model

LIVES = tuple(Life.timed(f"e{n}", end_s, failed=True) for n, end_s in enumerate(range(50, 170, 10)))


def forecasts(error):
    """Each life's are out by a factor of its own, with this standard deviation of its logarithm."""
    ends = np.random.default_rng(0).lognormal(0, error, len(LIVES))
    return {
        life: Forecasts(life.age_s, np.maximum(0, factor * life.age_s[-1] - life.age_s))
        for life, factor in zip(LIVES, ends, strict=True)
    }


def test_the_lead_grows_with_the_error_until_the_count_is_better():
    exact, fair, poor = (choose_rule(50, forecasts(x), 300, 5, 0.2) for x in (0, 0.08, 0.6))
    assert exact.lead == 0.05
    assert 0.1 < fair.lead < 0.3
    assert poor == ChangeRule(50)


def test_a_dearer_overrun_lengthens_the_lead():
    cheap, dear = (choose_rule(50, forecasts(0.05), 300, cost, 0.2) for cost in (1, 20))
    assert cheap.lead < dear.lead


@pytest.mark.parametrize(("own_s", "chosen_s"), [(49.5, 49.5), (20, 49.95), (None, 49.95)])
def test_the_plants_count_stays_unless_the_lives_show_a_better(own_s, chosen_s):
    assert choose_count_s(LIVES, 300, Settings(count_s=own_s)) == pytest.approx(chosen_s)


def floor_with(rule, tool=None, **manifest):
    """The model says that an edge has a second left for each newton below 200."""
    bundle = force_model(**manifest)
    prior = Prior(250, 100, 0.3, rule=rule)
    bundle = replace(bundle, manifest=structs.replace(bundle.manifest, prior=prior))
    return Floor({"tools": {"T1": {"model": "m", **(tool or {})}}}, {"m/1": bundle})


def raised_at(floor):
    return {each.kind: each.age_s for each in floor.events if each.action == "raised"}


def wearing(lathe, seconds, life_s=100, start_s=0):
    ages_s = range(start_s + 1, start_s + seconds + 1)
    return [structs.replace(lathe.window(200 - life_s + age_s), load=None) for age_s in ages_s]


@pytest.mark.parametrize(("lead", "soon_s", "now_s"), [(None, 51, 60), (0.2, 68, 80)])
def test_the_alarms_come_by_the_count_or_by_the_lead(lead, soon_s, now_s):
    lathe, floor = Lathe(), floor_with(ChangeRule(60, lead))
    floor.feed(lathe.new_edge(), wearing(lathe, 30))
    assert floor.estimate().due_in_s == pytest.approx(now_s - 30, abs=1)
    floor.feed(wearing(lathe, 65, start_s=30))
    assert raised_at(floor) == pytest.approx({"change_soon": soon_s, "change_now": now_s}, abs=1)


def test_a_tools_own_lead_time_overrules_the_models_rule():
    lathe, floor = Lathe(), floor_with(ChangeRule(60), {"change_now": "8s"})
    floor.feed(lathe.new_edge(), wearing(lathe, 95))
    assert raised_at(floor)["change_now"] == pytest.approx(90, abs=1)


def test_a_short_silence_past_the_count_raises_nothing_and_a_long_one_does():
    lathe, floor = Lathe(), floor_with(ChangeRule(40, 0.1))
    floor.feed(lathe.new_edge(), wearing(lathe, 50))
    floor.feed(lathe.cut(30, None, faults={"force": "dead"}))
    assert raised_at(floor)["change_now"] == pytest.approx(60, abs=1)


@pytest.mark.parametrize(("wear_um", "earliest_s", "latest_s"), [(240, 20, 30), (50, 62, 100)])
def test_a_reading_moves_the_count(wear_um, earliest_s, latest_s):
    by_age = Bundle(Manifest(model="clock", prior=Prior(250, 100, 0.3, rule=ChangeRule(60))))
    lathe, floor = Lathe(), Floor({"tools": {"T1": {"model": "m"}}}, {"m/1": by_age})
    floor.feed(lathe.new_edge(), wearing(lathe, 20))
    floor.feed(lathe.command(Inspection, tool="T1", flutes_um=(wear_um,)))
    floor.feed(wearing(lathe, 80, start_s=20))
    assert earliest_s <= raised_at(floor)["change_now"] <= latest_s


@pytest.mark.parametrize(("tool", "now_s"), [({}, 60), ({"life": "45s"}, 45)])
def test_an_unseen_machine_is_marked_and_goes_by_a_count(tool, now_s):
    lathe, floor = Lathe(), floor_with(ChangeRule(60, 0.1), tool, contexts={"machine": ("mill",)})
    floor.feed(lathe.new_edge(), wearing(lathe, 95))
    assert raised_at(floor)["change_now"] == now_s
    assert "the model has no lives from the machine lathe yet" in floor.estimate().notes
    assert "a model that is new to this work" in floor.events[-1].message
