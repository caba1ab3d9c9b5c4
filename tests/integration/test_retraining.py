"""The gate and `retrain`, on made-up lives."""

import sys
from contextlib import closing
from dataclasses import replace

import pytest

from edgelife.errors import UserError
from edgelife.registry import Registry
from edgelife_history.store import History
from edgelife_training import retraining
from edgelife_training.gate import judge_bundle, judge_training
from edgelife_training.models import train_model
from tests.support.made_up_lives import LIMIT_UM, made_up_lives
from tests.support.past import Past, plant_in


class Plant:
    def __init__(self, folder, **settings):
        self.plant = plant_in(folder, **settings)
        self.past, self.registry = Past(self.plant), Registry(self.plant.models)
        self.past.change("first")

    def wear_out(self, lives_s, used=1.0, reason="worn", inspected=True, telling=True):
        """With `telling`, the force follows wear."""
        for life_s in lives_s:
            rise = telling / life_s
            self.past.cut(round(used * life_s), force=lambda row, rise=rise: 100 + 60 * rise * row)
            if inspected:
                self.past.inspect(used * LIMIT_UM)
            self.past.change(f"edge{len(self.past.records)}", reason)

    def retrain(self):
        with closing(History(self.plant)) as history:
            history.write(self.past.records, {})
        return "\n".join(retraining.retrain(self.plant, "rougher", None, "cron", 200))

    @property
    def active_kind(self):
        return self.registry.version("rougher", self.registry.active("rougher")).model


LIVES_S = [40, 90, 55, 120, 70, 100]


def test_with_too_few_ends_it_says_so_and_publishes_nothing(tmp_path):
    plant = Plant(tmp_path)
    assert "too little data: 0 lives" in plant.retrain()
    plant.wear_out([50, 60])
    plant.wear_out(LIVES_S, used=0.5, reason="scheduled")
    assert "too little data: 2 lives" in plant.retrain()
    assert plant.registry.names() == []


def test_a_plant_goes_from_survival_to_sensors_as_it_begins_to_measure(tmp_path):
    plant = Plant(tmp_path)
    plant.wear_out(LIVES_S[:4], inspected=False)
    assert "no wear has been measured" in plant.retrain()
    assert plant.active_kind == "clock"
    plant.wear_out(LIVES_S, used=0.9, reason="scheduled")
    assert "for the active version" in plant.retrain()
    assert plant.active_kind == "auto"


def test_running_it_again_neither_republishes_nor_undoes_a_rollback(tmp_path):
    plant = Plant(tmp_path)
    plant.wear_out(LIVES_S[:3], inspected=False)
    plant.retrain()
    plant.wear_out(LIVES_S)
    plant.retrain()
    plant.registry.rollback("rougher", "Ana")
    assert "nothing is new since version 2" in plant.retrain()
    assert plant.registry.active("rougher") == "1"


def test_where_sensors_say_nothing_the_survival_model_serves(tmp_path):
    plant = Plant(tmp_path)
    plant.wear_out(LIVES_S, telling=False)
    assert "the gate stopped it" in plant.retrain()
    assert plant.active_kind == "clock"


def test_without_the_training_extra_it_publishes_the_survival_model(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    plant = Plant(tmp_path)
    plant.wear_out(LIVES_S)
    assert '"train" extra is not installed' in plant.retrain()
    assert plant.active_kind == "clock"


def test_one_model_cannot_serve_two_limits(tmp_path):
    tools = {f"T{n}": {"model": "rougher", "limit": f"{n}00um"} for n in (1, 2)}
    with pytest.raises(UserError, match="100 µm and 200 µm"):
        Plant(tmp_path, tools=tools).retrain()


def test_no_model_is_judged_on_lives_that_it_or_its_rival_saw():
    dataset = made_up_lives(lives=10, columns=2)
    active, candidate = (
        train_model("auto", dataset.with_lives(dataset.lives[part]), LIMIT_UM)
        for part in (slice(0, 4), slice(3, 7))
    )
    assert judge_bundle(candidate, active, dataset).scores["lives"] == 3
    assert judge_bundle(candidate, active, dataset.with_lives(dataset.lives[:9])).passed is None
    assert judge_training("clock", active, dataset, LIMIT_UM).scores["lives"] == 6


def test_a_survival_model_of_another_tools_lives_is_stopped():
    dataset = made_up_lives(lives=6, columns=2)
    slower = [
        replace(life, name=f"other {life.name}", age_s=3 * life.age_s) for life in dataset.lives
    ]
    candidate = train_model("clock", dataset.with_lives(slower), LIMIT_UM)
    assert judge_bundle(candidate, None, dataset).passed is False


def test_a_model_that_beats_the_baseline_must_still_beat_the_active_one():
    dataset = made_up_lives(lives=14, columns=2)
    earlier = dataset.with_lives(dataset.lives[:8])
    sensing, clock = (train_model(kind, earlier, LIMIT_UM) for kind in ("auto", "clock"))
    assert judge_bundle(sensing, clock, dataset).passed
    assert "does not beat the active version" in judge_bundle(sensing, sensing, dataset).why
