"""The gate, on made-up lives."""

from dataclasses import replace

import pytest

from edgelife.dataset import Dataset, Description, Life
from edgelife_training.contest import Terms
from edgelife_training.gate import judge_bundle, judge_training
from tests.support.made_up_lives import LIMIT_UM, made_up_lives

TERMS = Terms(LIMIT_UM)


def test_a_survival_model_is_not_judged_on_lives_that_it_saw_without_their_signals():
    lives = made_up_lives(8, rows=10)
    blind = tuple(replace(life, values=life.values[:, :0]) for life in lives.lives[:5])
    clock = TERMS.train("clock", Dataset(Description(columns=()), blind))
    assert judge_bundle(clock, None, lives, TERMS).scores["lives"] == 3


def test_no_model_is_judged_on_lives_that_it_or_its_rival_saw():
    dataset = made_up_lives(lives=10, columns=2)
    active, candidate = (
        TERMS.train("auto", dataset.with_lives(dataset.lives[part]))
        for part in (slice(0, 4), slice(3, 7))
    )
    assert judge_bundle(candidate, active, dataset, TERMS).scores["lives"] == 3
    fewer = dataset.with_lives(dataset.lives[:9])
    assert judge_bundle(candidate, active, fewer, TERMS).passed is None
    assert judge_training("clock", active, dataset, TERMS).scores["lives"] == 6


def test_a_survival_model_of_another_tools_lives_is_stopped():
    dataset = made_up_lives(lives=6, columns=2)
    slower = [
        replace(life, name=f"other {life.name}", age_s=3 * life.age_s) for life in dataset.lives
    ]
    candidate = TERMS.train("clock", dataset.with_lives(slower))
    assert judge_bundle(candidate, None, dataset, TERMS).passed is False


def test_a_model_that_beats_the_baseline_must_still_beat_the_active_one():
    dataset = made_up_lives(lives=20, columns=2)
    earlier = dataset.with_lives(dataset.lives[:10])
    sensing, clock = (TERMS.train(kind, earlier) for kind in ("auto", "clock"))
    assert judge_bundle(sensing, clock, dataset, TERMS).passed
    again = judge_bundle(sensing, sensing, dataset, TERMS)
    assert "does not beat the active version" in again.why


def used_up(name, lasted_s):
    lives = (Life.timed(f"{name}{n}", each, failed=True) for n, each in enumerate(lasted_s))
    return Dataset(Description(columns=()), tuple(lives))


def test_a_model_that_costs_more_than_the_plants_own_count_is_stopped():
    candidate = Terms().train("clock", used_up("earlier", [700, 850, 1000, 1100, 1300, 1500]))
    lives = used_up("later", [1000, 1010, 1020, 1030])
    verdict = judge_bundle(candidate, None, lives, Terms(count_s=990))
    assert (verdict.passed, "the plant's own count;" in verdict.why) == (False, True)
    assert verdict.scores["count_cost_per_hour"] == pytest.approx(3600 / 990)
    assert "3.64 for the plant's count" in verdict.why


@pytest.mark.parametrize("overrun_cost", [0, 5, 50])
def test_the_counts_overruns_cost_what_the_plant_says(overrun_cost):
    terms = Terms(overrun_cost=overrun_cost, count_s=1000)
    verdict = judge_training("clock", None, used_up("edge", [800, 1100, 1200, 1300]), terms)
    assert verdict.scores["count_cost_per_hour"] == pytest.approx(3600 * (4 + overrun_cost) / 3800)
