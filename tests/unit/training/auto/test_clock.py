import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from edgelife.dataset import Dataset, Description, Life
from edgelife.errors import UserError
from edgelife_training import auto, clock
from edgelife_training.conditions import known_contexts
from edgelife_training.streaming import stream
from tests.support.made_up_lives import (
    LIMIT_UM,
    each_life,
    made_up_lives,
    measured_at,
    only_flagged,
    stopped_at,
)
from tests.unit.training.auto.scoring import score


def test_edges_taken_out_early_do_not_shorten_the_fitted_life():
    whole = made_up_lives(400, rows=200, columns=1)
    censored = each_life(whole, lambda life: only_flagged(stopped_at(life, 90)))
    assert clock.fit_prior(censored, LIMIT_UM).median_life_s == pytest.approx(
        clock.fit_prior(whole, LIMIT_UM).median_life_s, rel=0.05
    )


@pytest.mark.parametrize("declared", [("feed",), ()], ids=["declared", "found"])
def test_conditions_set_the_pace_even_between_those_seen(declared):
    seen = made_up_lives(10, feeds=[0.5, 2.0])
    seen = replace(seen, about=msgspec.structs.replace(seen.about, conditions=declared))
    bundle = clock.train(seen, LIMIT_UM)
    firsts = stream(bundle, made_up_lives(3, seed=1, feeds=[0.5, 1.0, 2.0]))
    assert bundle.manifest.inputs.columns == ("feed",)
    assert [each.rul_s[0] for each in firsts] == pytest.approx([200, 100, 50], rel=0.15)


def test_a_condition_that_does_not_matter_is_left_out():
    def with_feed(life, feed):
        return replace(life, values=np.full_like(life.values[:, :1], feed))

    lives = made_up_lives(8, columns=1)
    twins = lives.with_lives(with_feed(life, feed) for life in lives.lives for feed in (1, 2))
    assert clock.train(twins, LIMIT_UM).manifest.inputs is None


def test_with_no_end_seen_the_trend_of_wear_gives_a_wide_marked_estimate():
    prior = clock.fit_prior(each_life(made_up_lives(), lambda life: stopped_at(life, 50)), LIMIT_UM)
    likely_s, low_s, high_s = prior.remaining_s(0)
    assert not prior.calibrated
    assert 70 < likely_s < 200
    assert high_s > 4 * low_s


def test_an_edge_found_far_past_the_limit_is_taken_to_have_crossed_it_earlier():
    lives = each_life(made_up_lives(), lambda life: measured_at(life, [-1]))
    at_limit, far_past = (clock.fit_prior(lives, limit) for limit in (LIMIT_UM, LIMIT_UM / 3))
    assert far_past.median_life_s < 0.7 * at_limit.median_life_s


def test_its_interval_covers_nine_lives_in_ten():
    bundle = clock.train(made_up_lives(100, rows=10), LIMIT_UM)
    assert 0.85 < score(bundle, made_up_lives(200, rows=10, seed=1)).rul.coverage < 0.96


def test_the_prior_fits_in_a_snapshot():
    assert len(msgspec.msgpack.encode(clock.fit_prior(made_up_lives(), LIMIT_UM))) < 2000


@pytest.mark.parametrize("model", [clock, auto])
def test_no_lives_are_refused(model):
    with pytest.raises(UserError, match="no life"):
        model.train(made_up_lives(0), LIMIT_UM)


def test_the_default_model_needs_no_part_of_the_train_extra():
    program = (
        "from tests.support.made_up_lives import made_up_lives;"
        "from edgelife_training.models import train_model;"
        "assert train_model('auto', made_up_lives(), 250).graph;"
        "import sys; assert not {'torch', 'joblib', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def timed_lives():
    """Forty lives of two jobs, one twice as long as the other, on eight machines that are alike."""
    random = np.random.default_rng(0)
    lives = [
        Life.timed(
            f"e{n}",
            (100, 200)[n % 2] * random.lognormal(0, 0.1),
            failed=True,
            context={"job": "AB"[n % 2], "machine": f"m{n // 5}"},
        )
        for n in range(40)
    ]
    return Dataset(Description(columns=()), tuple(lives))


def test_a_job_sets_the_pace_and_machines_that_are_alike_are_pooled():
    seen = timed_lives()
    estimates = stream(clock.train(seen, LIMIT_UM), seen)
    lives_s = [each.life.age_s[0] + each.rul_s[0] for each in estimates]
    assert lives_s == pytest.approx([100, 200] * 20, rel=0.06)
    changes_s = np.array([each.change_now_s for each in estimates])
    assert changes_s[1::2].min() > 1.8 * changes_s[::2].max()


def test_a_setting_far_beyond_those_seen_counts_as_the_nearest():
    bundle = clock.train(made_up_lives(10, feeds=[0.5, 2.0]), LIMIT_UM)
    new = made_up_lives(1, feeds=[0.5])
    nearest, beyond = (
        stream(bundle, each_life(new, lambda x, feed=feed: replace(x, values=x.values * feed)))[0]
        for feed in (1, 0.1)
    )
    assert beyond.rul_s[0] == pytest.approx(nearest.rul_s[0], rel=0.02)


def test_a_name_that_most_lives_have_to_themselves_marks_no_edge():
    lives = [replace(x, context={"lot": x.name, "job": "A"}) for x in timed_lives().lives]
    assert known_contexts(lives) == {"job": ("A",)}
