"""Whether the sensors help, in one sentence."""

from math import sqrt

from msgspec import Struct

from edgelife.dataset import Dataset
from edgelife_training.evaluation import Evaluation, has_signals
from edgelife_training.models import BASELINE_MODEL
from edgelife_training.scores import Scores

_LEAST_GAIN = 0.1
_LUCK = 0.4
"""The share by which luck moves the error on one life. It shrinks with the root of their number."""


class Conclusion(Struct, frozen=True):
    help: bool
    gain: float | None
    """The share of the error that the best model removes from the clock's, or from that of the
    shuffled control if it is less."""
    sentence: str


def conclude(evaluation: Evaluation, dataset: Dataset) -> Conclusion:
    clock = evaluation.models[BASELINE_MODEL]
    measure = "remaining life" if clock.scores.rul else "wear"
    errors = {
        name: error
        for name, result in evaluation.models.items()
        if (error := _error(result.scores, measure)) is not None
    }
    blind = [errors.pop(BASELINE_MODEL, None), _error(evaluation.shuffled, measure)]
    least_blind = min(filter(None, blind), default=None)
    if not (errors and least_blind and (has_signals(dataset) or dataset.about.pass_shape)):
        cost = _cost_in_words(evaluation, clock.scores, "the clock's")
        return Conclusion(False, None, f"No sensors were judged on these lives{cost}.")
    best = min(errors, key=errors.__getitem__)
    gain = 1 - errors[best] / least_blind
    lives = clock.scores.rul.lives if clock.scores.rul else len(clock.estimates)
    helps = gain > max(_LEAST_GAIN, _LUCK / sqrt(lives))
    verdict = "help" if helps else "may help" if gain > _LEAST_GAIN else "do not help"
    against = (
        f"{abs(gain):.0%} {'below' if gain > 0 else 'above'}"
        if abs(gain) > 0.005
        else "the same as"
    )
    cost = _cost_in_words(evaluation, evaluation.models[best].scores, "its")
    said = f"{best}'s error in {measure} is {against} the best without them"
    return Conclusion(helps, gain, f"The sensors {verdict}: {said}{cost}.")


def _error(scores: Scores | None, measure: str) -> float | None:
    if scores is None:
        return None
    if measure == "wear":
        return scores.wear.rmse_um if scores.wear else None
    return scores.rul.rmse_s if scores.rul else None


def _cost_in_words(evaluation: Evaluation, scores: Scores, whose: str) -> str:
    if not (scores.change_now and evaluation.fixed_interval):
        return ""
    ratio = scores.change_now.cost_per_hour / evaluation.fixed_interval.cost_per_hour
    return f", and {whose} alarm costs {ratio:.2f} times as much as the best fixed interval"
