from dataclasses import replace

import numpy as np
import pytest
import torch
from msgspec import structs
from sklearn.ensemble import RandomForestRegressor

from edgelife.errors import UserError
from edgelife_inference.models.model import Model
from edgelife_training.models import train_model
from edgelife_training.networks.descent import Objective
from edgelife_training.networks.forest import Forest
from edgelife_training.sealing import seal
from edgelife_training.selection import rank_columns
from edgelife_training.settings import Settings
from tests.support.made_up_lives import LIMIT_UM, each_life, made_up_lives

LIVES = made_up_lives(5, rows=30)


def mlp(dataset=LIVES, features=("sensor0_rms",), **choices):
    return train_model("mlp", dataset, LIMIT_UM, Settings(features=features, **choices))


def test_a_forest_in_tables_answers_as_scikit_learn_does():
    random = np.random.default_rng(0)
    rows, unseen = random.normal(size=(2, 200, 3)).astype(np.float32)
    forest = RandomForestRegressor(7, random_state=0).fit(rows, rows[:, 0] * rows[:, 1])
    answers = Forest(forest)(torch.tensor(unseen[:, None]))
    np.testing.assert_allclose(answers, forest.predict(unseen), atol=1e-6)


@pytest.mark.parametrize(("new", "worn"), [(1.0, -1.0), (-1.0, 1.0)], ids=["rul", "wear"])
def test_the_late_loss_punishes_hope_and_weighs_the_end(new, worn):
    def loss(label, towards):
        guess = torch.tensor([label + 0.1 * towards])
        return float(Objective("late", new, worn)(guess, torch.tensor([label])))

    assert loss(worn, towards=new) > 2 * loss(worn, towards=worn)
    assert loss(worn, towards=new) > 2 * loss(new, towards=new)


def test_the_search_keeps_the_settings_that_do_best_on_held_out_lives():
    bundle = mlp(grid={"learning_rate": (1e-9, 0.01, 1e-8)})
    assert bundle.manifest.settings["learning_rate"] == 0.01


def test_a_seed_fixes_the_model():
    assert mlp(seed=1).graph == mlp(seed=1).graph != mlp(seed=2).graph


def test_clipped_and_dead_columns_are_never_chosen():
    def rewired(life):
        values = life.values.copy()
        values[:, 1], values[:, 2], values[:, 3] = life.wear_um, life.age_s[-1], np.nan
        return replace(life, values=values)

    dataset = each_life(LIVES, rewired)
    dataset = replace(dataset, about=structs.replace(dataset.about, clipped=("sensor1",)))
    ranking = rank_columns(dataset, LIMIT_UM, "rul", 0)
    assert set(ranking.columns) == {"sensor0_rms", "sensor4_rms", "sensor5_rms"}
    assert ranking.chosen == ("sensor0_rms",)


def test_a_graph_that_differs_from_its_source_is_not_kept():
    bundle = mlp()

    def source(feed):
        return {name: 1.0005 * values for name, values in Model(bundle).run(feed).items()}

    feed = {name: bundle.sample[name] for name in ("recent", "age_s")}
    with pytest.raises(UserError, match="so it was not kept"):
        seal(bundle.manifest, bundle.graph, source, feed)


def test_few_lives_mark_the_interval_as_unchecked():
    assert not mlp(LIVES.with_lives(LIVES.lives[:2])).manifest.prior.calibrated


@pytest.mark.parametrize(
    ("choices", "cure"),
    [
        ({"features": ("sensor0_rmz",)}, "the nearest are sensor0_rms"),
        ({"grid": {"unit": (8,)}}, "the settings are units"),
        ({"grid": {"units": (0,)}}, ">= 1"),
        ({"dataset": LIVES.with_lives(LIVES.lives[:1])}, "needs 2 lives"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_a_cure(choices, cure):
    with pytest.raises(UserError, match=cure):
        mlp(**choices)
