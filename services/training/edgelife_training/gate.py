"""Whether a candidate beats the active model and the no-sensor baseline on lives new to all."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isclose, sqrt

import numpy as np
from numpy.typing import NDArray

from edgelife.bundle import Bundle, Manifest
from edgelife.dataset import Dataset, Life
from edgelife.errors import UserError
from edgelife.registry import Registry
from edgelife.tooling.end_of_life import NEAR_LIMIT
from edgelife_training.evaluation import hold_out
from edgelife_training.labels import deal
from edgelife_training.models import BASELINE_MODEL, train_model
from edgelife_training.scores import rms
from edgelife_training.streaming import LifeEstimates, stream

FEWEST_LIVES = 3
_LUCK = 0.5
"""The share by which luck moves the error on one life. It shrinks with the root of their number."""
_FOLDS = 8
_MOST_LIVES = 100

log = logging.getLogger(__name__)

_Errors = list[NDArray[np.float64]]
"""For each life, of its remaining life at each row before its end, in seconds."""


@dataclass(frozen=True)
class Verdict:
    passed: bool | None
    """None if there were too few lives to judge on."""
    why: str
    scores: dict[str, float] = field(default_factory=dict)


def active_bundle(registry: Registry, name: str) -> Bundle | None:
    """A version that cannot be loaded does not serve, so there is nothing to beat."""
    version = registry.active(name)
    try:
        return registry.load(name, version) if version else None
    except UserError as damage:
        log.warning("%s", damage)
        return None


def judge_bundle(candidate: Bundle, active: Bundle | None, dataset: Dataset) -> Verdict:
    """On the lives of `dataset` that neither bundle was trained on."""
    manifest = candidate.manifest
    return _judge(
        lambda lives: stream(candidate, dataset.with_lives(lives)),
        manifest.model != BASELINE_MODEL,
        active,
        dataset,
        _unseen(dataset.lives, candidate),
        manifest.prior.limit_um,
        # The candidate's prior is the baseline as its own training lives taught it.
        [Bundle(Manifest(model=BASELINE_MODEL, prior=manifest.prior))],
    )


def judge_training(model: str, active: Bundle | None, dataset: Dataset, limit_um: float) -> Verdict:
    """Judges the way of training by cross-validation, so that no life need be kept from it."""
    estimate = partial(_cross_validate, model, dataset, limit_um)
    return _judge(estimate, model != BASELINE_MODEL, active, dataset, dataset.lives, limit_um, [])


def known_end_s(life: Life, limit_um: float) -> float | None:
    """A plant that heeds its alarms changes edges just short of the limit, so those count too."""
    end_s = life.end_s(limit_um)
    if end_s is None and life.measured.any():
        share = life.wear_um[life.measured][-1] / limit_um
        end_s = float(life.age_s[life.measured][-1] / share) if share >= NEAR_LIMIT else None
    return end_s if end_s and end_s > life.age_s[0] else None


def _judge(
    estimate: Callable[[Sequence[Life]], list[LifeEstimates]],
    uses_sensors: bool,
    active: Bundle | None,
    dataset: Dataset,
    eligible: Sequence[Life],
    limit_um: float,
    other_baselines: Sequence[Bundle],
) -> Verdict:
    # The plant refuses a model made for another limit, so such a one is no rival.
    rival = active if active and isclose(active.manifest.prior.limit_um, limit_um) else None
    lives = [life for life in _unseen(eligible, rival) if known_end_s(life, limit_um)]
    if len(lives) < FEWEST_LIVES:
        return Verdict(
            None,
            f"too little data: the gate needs {FEWEST_LIVES} lives with a known end that are "
            f"new to the models compared, and has {len(lives)}",
        )
    held_out = dataset.with_lives(lives[-_MOST_LIVES:])
    errors = partial(_errors, limit_um=limit_um)
    baselines = [
        _cross_validate(BASELINE_MODEL, dataset, limit_um, held_out.lives),
        *(stream(each, held_out) for each in other_baselines),
    ]
    try:
        by_rival = errors(stream(rival, held_out)) if rival else None
    except UserError as misfit:
        log.warning("the active version is no rival: %s", misfit)
        by_rival = None
    baseline = min(map(errors, baselines), key=_rms)
    return _verdict(errors(estimate(held_out.lives)), baseline, by_rival, uses_sensors)


def _verdict(
    candidate: _Errors, baseline: _Errors, active: _Errors | None, uses_sensors: bool
) -> Verdict:
    lives, rmse_s = len(candidate), _rms(candidate)
    scores = {"lives": lives, "rul_rmse_s": rmse_s, "baseline_rul_rmse_s": _rms(baseline)}
    why = (
        f"RUL RMSE on {lives} held-out lives is {rmse_s:.1f} s, against {_rms(baseline):.1f} s "
        "with no sensors"
    )
    if active:
        scores["active_rul_rmse_s"] = _rms(active)
        why += f" and {_rms(active):.1f} s for the active version"
    lead, margin = 1 - rmse_s / max(_rms(baseline), 1e-9), _LUCK / sqrt(lives)
    if uses_sensors and lead < margin:
        fault = f"it does not beat the no-sensor baseline by the {margin:.0%} that luck could give"
    elif lead < -margin:
        fault = "it is clearly worse than a survival model of these lives"
    elif active and not rmse_s < _rms(active):
        fault = "it does not beat the active version"
    else:
        return Verdict(True, why, scores)
    return Verdict(False, f"{fault}; {why}", scores)


def _cross_validate(
    model: str, dataset: Dataset, limit_um: float, lives: Sequence[Life]
) -> list[LifeEstimates]:
    estimates = {}
    for group in deal(lives, _FOLDS, seed=0):
        split = hold_out(dataset, group)
        for each in stream(train_model(model, split.training, limit_um), split.held_out):
            estimates[each.life] = each
    return [estimates[life] for life in lives]


def _unseen(lives: Sequence[Life], bundle: Bundle | None) -> list[Life]:
    """A survival model may have been given the same lives without their signals."""
    seen = set(bundle.manifest.lives if bundle else ())
    return [
        life
        for life in lives
        if life.fingerprint not in seen
        and replace(life, values=life.values[:, :0]).fingerprint not in seen
    ]


def _errors(estimates: Sequence[LifeEstimates], limit_um: float) -> _Errors:
    """To say nothing counts as saying that no life is left."""
    truths_s = [(known_end_s(each.life, limit_um) or 0) - each.life.age_s for each in estimates]
    return [
        (np.nan_to_num(each.rul_s) - truth_s)[truth_s > 0]
        for each, truth_s in zip(estimates, truths_s, strict=True)
    ]


def _rms(errors: _Errors) -> float:
    return rms(np.concatenate(errors))
