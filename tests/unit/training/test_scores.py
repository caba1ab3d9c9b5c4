import numpy as np
import pytest

from edgelife.dataset import Life
from edgelife_training.evaluation import splits
from edgelife_training.scores import change_scores, score_estimates
from edgelife_training.streaming import LifeEstimates
from tests.support.made_up_lives import LIMIT_UM, made_up_lives


def straight_life(end_s, rows=120):
    """Wear reaches 100 µm at `end_s`, and is measured every tenth row."""
    age_s = np.arange(1.0, rows + 1)
    return Life("a", age_s, np.zeros((rows, 1), np.float32), 100 * age_s / end_s, age_s % 10 == 0)


def estimated(life, rul_s, wear_um=np.nan, reach_s=5):
    wear_um = np.broadcast_to(wear_um, rul_s.shape)
    return LifeEstimates(life, wear_um, rul_s, rul_s - reach_s, rul_s + reach_s, None)


def test_remaining_life_is_scored_before_the_limit_of_lives_that_reach_it():
    life, censored = straight_life(100), straight_life(500)
    errors_s = np.where(life.age_s < 50, 30.0, 4.0)
    estimates = [estimated(each, 100 - life.age_s + errors_s) for each in (life, censored)]
    rul = score_estimates(estimates, 100).rul
    assert (rul.lives, rul.late_rmse_s, rul.horizon_s, rul.width_s) == (1, 4, 50, 10)
    assert rul.mae_s == pytest.approx((49 * 30 + 50 * 4) / 99)
    assert rul.rmse_s == pytest.approx(np.sqrt((49 * 900 + 50 * 16) / 99))
    assert rul.alpha_lambda == pytest.approx(31 / 99)  # 4 s is a fifth of 20 s, so 20 to 50 s left
    assert (rul.coverage, rul.last_third_coverage) == (pytest.approx(50 / 99), 1)


def test_wear_is_scored_only_where_it_was_measured():
    life = straight_life(100)
    wear_um = life.wear_um + np.where(life.measured, 2, 99)
    wear = score_estimates([estimated(life, life.age_s, wear_um)], 100).wear
    assert (wear.readings, wear.rmse_um, wear.fraction_rmse) == pytest.approx((12, 2, 0.02))


def test_a_change_that_comes_late_or_never_is_an_overrun():
    life = straight_life(100)
    scores = change_scores([(life, 60), (life, 100), (life, None), (straight_life(500), 5)], 100)
    assert (scores.life_used, scores.overruns) == (pytest.approx(260 / 300), 2)


@pytest.mark.parametrize(("lives", "folds"), [(6, 6), (23, 5)])
def test_each_life_is_held_out_once_and_never_trains_its_own_model(lives, folds):
    dataset = made_up_lives(lives, rows=5)
    made = splits(dataset, LIMIT_UM)
    held = [life.name for split in made for life in split.held_out.lives]
    assert (len(made), sorted(held)) == (folds, sorted(life.name for life in dataset.lives))
    for split in made:
        assert set(split.training.lives) == set(dataset.lives) - set(split.held_out.lives)
