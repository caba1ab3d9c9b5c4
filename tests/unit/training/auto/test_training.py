"""`auto` on data of every shape that a plant may have."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from edgelife.dataset import Dataset, Description, Life
from edgelife_training import auto, clock
from edgelife_training.models import train_model
from tests.support.made_up_lives import (
    LIMIT_UM,
    each_life,
    made_up_lives,
    measured_at,
    only_flagged,
    stopped_at,
)
from tests.unit.training.auto.scoring import score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def unchanged(life):
    return life


@pytest.mark.parametrize(
    ("shape", "records"),
    [
        pytest.param({}, unchanged, id="measured"),
        pytest.param({}, only_flagged, id="no_wear"),
        pytest.param({}, lambda life: measured_at(life, [10, -1]), id="two_inspections"),
        pytest.param({"lives": 20}, lambda life: stopped_at(life, 80), id="mostly_censored"),
        pytest.param({"rows": 5}, unchanged, id="five_rows"),
        pytest.param({"rows": 5000}, unchanged, id="five_thousand_rows"),
        pytest.param({"columns": 600}, unchanged, id="hundreds_of_columns"),
        pytest.param({"lives": 300, "rows": 12}, unchanged, id="hundreds_of_lives"),
        pytest.param({"lives": 3}, unchanged, id="three_lives"),
    ],
)
def test_a_telling_signal_is_used_to_beat_the_clock(shape, records):
    seen = each_life(made_up_lives(**shape), records)
    new = made_up_lives(**shape | {"lives": 8, "seed": 1})
    by_auto, by_clock = (score(model.train(seen, LIMIT_UM), new).rul for model in (auto, clock))
    assert by_auto.late_rmse_s < 0.6 * by_clock.late_rmse_s
    assert by_auto.rmse_s < by_clock.rmse_s
    assert by_auto.coverage > 0.75


@pytest.mark.parametrize("records", [unchanged, only_flagged], ids=["measured", "no_wear"])
@pytest.mark.parametrize("lives", [1, 2])
def test_too_few_lives_and_none_worn_out_give_a_wide_marked_interval(lives, records):
    seen = each_life(made_up_lives(lives), lambda life: records(stopped_at(life, 60)))
    bundle = auto.train(seen, LIMIT_UM)
    assert not bundle.manifest.prior.calibrated
    assert score(bundle, made_up_lives(seed=1)).rul.coverage > 0.8


def test_conditions_and_signals_work_together():
    seen, new = (made_up_lives(12, seed=seed, feeds=[0.5, 1.0, 2.0]) for seed in (0, 1))
    by_auto, by_clock = (score(model.train(seen, LIMIT_UM), new) for model in (auto, clock))
    assert by_auto.wear.rmse_um < 0.6 * by_clock.wear.rmse_um


def test_a_plant_need_supply_only_the_columns_that_matter():
    inputs = auto.train(made_up_lives(columns=100), LIMIT_UM).manifest.inputs
    assert inputs.columns == ("sensor0_rms",)


def test_a_channel_that_clips_is_avoided():
    seen = made_up_lives()
    seen = replace(seen, about=msgspec.structs.replace(seen.about, clipped=("sensor0",)))
    inputs = auto.train(seen, LIMIT_UM).manifest.inputs
    assert inputs is None or "sensor0_rms" not in inputs.columns


@pytest.mark.parametrize("reading", [0.0, np.nan])
def test_with_every_channel_dead_it_is_the_clock(reading):
    seen = each_life(made_up_lives(), lambda life: replace(life, values=life.values * reading))
    manifest = auto.train(seen, LIMIT_UM).manifest
    assert (manifest.model, manifest.inputs) == ("auto", None)


def test_lives_of_one_row_and_at_age_zero_do_no_harm():
    seen = made_up_lives()
    stub = stopped_at(seen.lives[0], seen.lives[0].age_s[0])
    seen = seen.with_lives([replace(stub, age_s=np.zeros(1)), stub, *seen.lives])
    assert score(auto.train(seen, LIMIT_UM), made_up_lives(seed=1)).wear.rmse_um < 15


def test_the_same_lives_give_the_same_graph():
    first, second = (auto.train(made_up_lives(), LIMIT_UM).graph for _ in range(2))
    assert first == second


def test_it_learns_with_no_readings_and_no_limit():
    bundle = train_model("auto", each_life(made_up_lives(12), only_flagged), None)
    assert bundle.manifest.prior.limit_assumed
    scores = score(bundle, each_life(made_up_lives(seed=1), only_flagged))
    assert (scores.wear, scores.change_now.overruns) == (None, 0)
    assert scores.change_now.life_used > 0.75


def in_part_programs(dataset):
    """Two channels' rises, and a feature that is known only in one window in ten."""

    def convert(life):
        random = np.random.default_rng(len(life.age_s))
        rises = life.wear_um[:, None] / LIMIT_UM * [0.4, 0.3]
        rises += random.normal(0, [0.012, 0.011], rises.shape)
        plain = np.where(np.arange(len(rises)) % 10 == 9, life.values[:, 1], np.nan)
        return replace(life, values=np.c_[plain, rises].astype(np.float32))

    about = Description(columns=("x_rms", "x_level_rise", "spindle_level_rise"))
    return Dataset(about, each_life(dataset, convert).lives)


def without_columns(dataset, columns):
    lost = np.isin(np.arange(len(dataset.about.columns)), columns)
    return each_life(dataset, lambda x: replace(x, values=np.where(lost, np.nan, x.values)))


def test_it_learns_from_rises_and_a_faulty_channel_costs_only_that_channel():
    seen, new = (in_part_programs(made_up_lives(seed=seed)) for seed in (0, 1))
    bundle = auto.train(seen, LIMIT_UM)
    assert bundle.manifest.inputs.columns == ("x_level_rise", "spindle_level_rise")
    by_clock = score(clock.train(seen, LIMIT_UM), new)
    whole, one, none = (score(bundle, without_columns(new, x)) for x in ([], [0, 1], [0, 1, 2]))
    assert whole.rul.rmse_s < 0.6 * by_clock.rul.rmse_s
    assert one.rul.rmse_s < 0.7 * by_clock.rul.rmse_s
    assert (one.change_now.overruns, one.change_now.life_used > 0.75) == (0, True)
    assert none.change_now == by_clock.change_now


def test_lives_with_no_signals_may_stand_among_the_others():
    timed = [Life.timed(f"t{n}", 80 + 5 * n, 6, failed=True) for n in range(10)]
    seen = made_up_lives()
    bundle = auto.train(seen.with_lives([*timed, *seen.lives]), LIMIT_UM)
    assert score(bundle, made_up_lives(seed=1)).wear.rmse_um < 15
