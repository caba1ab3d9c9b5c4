"""`retrain` and shadows, on a history of made-up lives."""

from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from typer.testing import CliRunner

from edgelife.bundle import save_bundle
from edgelife.errors import UserError
from edgelife.model_overview import models_of
from edgelife.plant import load_plant
from edgelife.registry import Registry
from edgelife_cli.main import app
from edgelife_history.store import History
from edgelife_training.plant_lives import PlantLives
from edgelife_training.retraining import retrain
from edgelife_training.shadowing import score_in_use
from tests.integration.test_registry import clock
from tests.support.made_up_lives import LIMIT_UM
from tests.support.past import Past, plant_in

LIVES_S = [40, 90, 55, 120, 70, 100, 65, 85]


class Shop:
    def __init__(self, folder, **rougher):
        self.plant = plant_in(folder, {"T1": {"type": "rougher"} | rougher, "T2": {}})
        self.past, self.registry = Past(self.plant), Registry(self.plant.models)
        self.past.change("first")
        self._random = np.random.default_rng(0)

    def wear_out(self, lives_s, used=1.0, reason="worn", inspected=False, telling=True):
        """With `telling`, the force follows wear."""
        for life_s in lives_s:
            rows = round(used * life_s)
            force = self._random.normal(100 + 60 * telling * np.arange(rows) / life_s, 2)
            self.past.cut(rows, force=force.item)
            if inspected:
                self.past.inspect(used * LIMIT_UM)
            self.past.change(f"edge{len(self.past.records)}", reason)

    def lives(self):
        with closing(History(self.plant)) as history:
            history.write(self.past.records, {})
        return PlantLives(self.plant)

    def retrain(self, model=None):
        return "\n".join(retrain(self.registry, self.lives(), "rougher", model, "cron"))

    @property
    def active_kind(self):
        return self.registry.version("rougher", self.registry.active("rougher")).model


def test_every_tool_has_a_model_name_with_no_word_of_models_in_the_plant_file(tmp_path):
    shop = Shop(tmp_path)
    shop.past.cut(3, tool="T9")
    assert shop.lives().names == ["lathe.T2", "lathe.T9", "rougher"]


def test_with_too_few_ends_it_says_so_and_publishes_nothing(tmp_path):
    shop = Shop(tmp_path)
    assert "too little data: it has 0 of the 3 lives" in shop.retrain()
    shop.wear_out([50, 60])
    shop.wear_out(LIVES_S, used=0.5, reason="scheduled")
    assert "too little data: it has 2 of the 3 lives" in shop.retrain()
    assert shop.registry.names() == []


@pytest.mark.parametrize("reason", ["worn", "not_given"], ids=["by_people", "by_the_control"])
def test_a_shop_that_only_changes_edges_keeps_its_sensors(tmp_path, reason):
    shop = Shop(tmp_path)
    shop.wear_out(LIVES_S, reason=reason)
    assert "version 1 (auto) is now active" in shop.retrain()


def test_edges_that_were_measured_near_the_limit_teach_although_none_was_used_up(tmp_path):
    shop = Shop(tmp_path, limit="250um")
    shop.wear_out(LIVES_S, used=0.9, reason="scheduled", inspected=True)
    assert "version 1 (auto) is now active" in shop.retrain()


def test_readings_with_no_limit_are_said_to_be_unused(tmp_path):
    shop = Shop(tmp_path)
    shop.wear_out(LIVES_S[:2], inspected=True)
    assert "readings are unused" in shop.retrain()


def test_a_control_that_changes_by_its_count_is_offered_a_longer_one(tmp_path):
    shop = Shop(tmp_path)
    shop.wear_out([60] * 12, reason="not_given")
    said = shop.retrain()
    assert "12 edges came out early, at about 60 s" in said
    assert "to 66 s (+10%)" in said
    assert shop.registry.names() == []


def test_running_it_again_neither_republishes_nor_undoes_a_rollback(tmp_path):
    shop = Shop(tmp_path)
    shop.wear_out(LIVES_S[:3])
    shop.retrain("clock")
    shop.wear_out(LIVES_S)
    assert "for the active version" in shop.retrain()
    shop.registry.rollback("rougher", "Ana")
    assert "nothing is new since version 2" in shop.retrain()
    assert shop.registry.active("rougher") == "1"


def test_where_sensors_say_nothing_the_survival_model_serves(tmp_path):
    shop = Shop(tmp_path)
    shop.wear_out(LIVES_S, telling=False)
    assert "the gate stopped it" in shop.retrain()
    assert shop.active_kind == "clock"


def test_one_model_cannot_serve_two_limits(tmp_path):
    tools = {f"T{n}": {"type": "rougher", "limit": f"{n}00um"} for n in (1, 2)}
    with pytest.raises(UserError, match="100 µm and 200 µm"):
        PlantLives(plant_in(tmp_path, tools)).of("rougher")


def test_a_version_in_shadow_is_scored_on_the_lives_that_end_meanwhile(tmp_path):
    shop = Shop(tmp_path)
    shop.wear_out(LIVES_S)
    shop.retrain("clock")
    dataset, terms, _ = shop.lives().of("rougher")
    version = shop.registry.publish("rougher", terms.train("auto", dataset), "Ana")
    shop.wear_out(LIVES_S[:4])
    shop.registry.put_in_shadow("rougher", version, "Ana")
    assert "too little data" in next(score_in_use(shop.registry, shop.lives(), "rougher"))

    shop.past.go_to(datetime.now(UTC))
    shop.wear_out(LIVES_S[1:7])
    *_, said = score_in_use(shop.registry, shop.lives(), "rougher")
    assert "it would pass the gate" in said
    (overview,) = models_of(shop.plant)
    assert (overview.active.version, overview.shadow.version) == ("1", "2")
    assert overview.tools == (("lathe", "T1"),)
    shadow, active = (each.in_use for each in overview.versions)
    assert shadow.lives == active.lives == 6
    assert shadow.cost_per_hour < shadow.active_cost_per_hour == active.cost_per_hour


def test_the_commands_take_a_tools_type_for_its_models_name(tmp_path):
    (plant := tmp_path / "plant.yaml").write_text(
        "machines: {lathe: {tools: {T1: {type: Ø8 drill}}}}", "utf-8"
    )
    save_bundle(clock(60), bundle := tmp_path / "clock.bundle")

    def models(*words):
        arguments = ["models", words[0], str(plant), *map(str, words[1:])]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    models("publish", "Ø8 drill", bundle, "--promote")
    models("publish", "Ø8 drill", bundle)
    assert "has version 2 in shadow" in models("shadow", "Ø8 drill", "2")
    assert "/2  clock  SHADOW" in models("list", "Ø8 drill")
    assert "in shadow since" in models("score", "--name", "Ø8 drill")
    with pytest.raises(UserError, match="needs a reason"):
        models("promote", "Ø8 drill", "2", "--override", " ")
    models("shadow", "Ø8 drill", "--stop")
    (overview,) = models_of(load_plant(plant))
    assert (overview.tools, overview.active.version) == ((("lathe", "T1"),), "1")
    assert overview.shadow is None
