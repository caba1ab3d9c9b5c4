import numpy as np
import pytest

from edgelife_history.reporting.backtest import back_test

SCATTERED_S = np.random.default_rng(0).lognormal(7, 0.4, 60)


def test_alarms_that_track_each_life_win():
    test = back_test(SCATTERED_S, SCATTERED_S, 0.9 * SCATTERED_S, overrun_cost=5)
    assert test.winner == "edgelife"
    assert (test.advice.life_used, test.advice.overruns) == (pytest.approx(0.9), 0)


def test_the_fixed_interval_wins_where_lives_are_alike_and_alarms_early():
    life_s = np.linspace(990, 1010, 20)
    test = back_test(life_s, life_s, 0.7 * life_s, overrun_cost=5)
    assert (test.winner, test.interval_s) == ("fixed interval", pytest.approx(990, abs=5))
    assert test.saving == pytest.approx(1 - 990 / 700, abs=0.01)


def test_a_life_that_ends_with_no_alarm_is_an_overrun():
    test = back_test(SCATTERED_S, SCATTERED_S, np.full(60, np.nan), overrun_cost=5)
    assert (test.winner, test.advice.overruns) == ("fixed interval", 60)


def test_a_small_lead_on_few_lives_names_no_winner():
    life_s = np.array([1000.0, 1100, 1300, 1500, 2000])
    assert back_test(life_s, life_s, life_s * [0.95, 0.9, 0.6, 0.9, 0.6], 5).winner[:3] == "too"
    assert back_test(life_s[:4], life_s[:4], 0.9 * life_s[:4], 5) is None


def test_the_few_lives_that_went_wrong_do_not_speak_for_the_rest():
    life_s = np.where(np.arange(60) < 20, SCATTERED_S, np.nan)
    assert back_test(life_s, SCATTERED_S, 0.9 * SCATTERED_S, overrun_cost=5) is None
