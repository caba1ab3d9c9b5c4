import numpy as np
import pytest

from edgelife.dataset import Dataset, Description, Life
from edgelife_training.counts.endings import with_inferred_reasons


def reasons(lasted_s, count_s=None, parts=None, **facts):
    facts = {"reason": "not_given"} | facts
    lives = [Life.timed(str(n), each, parts=parts, **facts) for n, each in enumerate(lasted_s)]
    settled = with_inferred_reasons(Dataset(Description(columns=()), tuple(lives)), count_s).lives
    assert all(life.failed == (life.reason == "worn") for life in settled)
    return [life.reason for life in settled]


def test_edges_that_bunch_were_changed_by_a_count_and_the_shorter_ones_were_used_up():
    assert reasons([600, 603, 598, 410, 601, 20]) == [
        *["scheduled"] * 3,
        "worn",
        "scheduled",
        "job_change",
    ]


def test_a_count_in_parts_is_found_although_cutting_time_scatters():
    assert set(reasons([500, 560, 610, 700, 640], parts=40)) == {"scheduled"}


def test_a_count_that_is_kept_loosely_is_known_from_the_plant_file():
    assert set(reasons([575, 590, 610, 626], count_s=600)) == {"scheduled"}


def test_a_reason_that_was_given_stands():
    assert set(reasons([400, 600, 900], reason="scheduled")) == {"scheduled"}


@pytest.mark.parametrize("lives", [6, 12, 40, 200])
def test_lives_that_scatter_are_seldom_taken_for_a_count(lives):
    shops = 600 * np.random.default_rng(lives).lognormal(0, 0.2, (30, lives))
    assert np.mean([np.equal(reasons(shop, count_s=600), "worn") for shop in shops]) > 0.9
