from edgelife_training.clock import with_columns
from edgelife_training.gate import judge_bundle
from edgelife_training.models import train_model
from tests.support.made_up_lives import LIMIT_UM, made_up_lives


def test_a_survival_model_is_not_judged_on_lives_that_it_saw_without_their_signals():
    lives = made_up_lives(8, rows=10)
    seen = with_columns(lives.with_lives(lives.lives[:5]), [])
    verdict = judge_bundle(train_model("clock", seen, LIMIT_UM), None, lives)
    assert verdict.scores["lives"] == 3
