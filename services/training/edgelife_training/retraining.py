"""From the plant's own history to an active model: export, train, gate and publish."""

from collections.abc import Iterator

from edgelife.registry import Registry
from edgelife.units import spoken_duration
from edgelife_training import promotion
from edgelife_training.contest import FEWEST_LIVES, known_end_s
from edgelife_training.counts.advice import advise
from edgelife_training.evaluation import has_signals
from edgelife_training.gate import judge_training
from edgelife_training.models import BASELINE_MODEL
from edgelife_training.plant_lives import PlantLives, TrainingLives
from edgelife_training.shadowing import score_in_use


def retrain(
    registry: Registry, history: PlantLives, name: str, model: str | None, by: str
) -> Iterator[str]:
    """Says what it does, a line at a time. `model` is the kind; with none, the data decides."""
    lives = history.of(name)
    dataset, terms, summary = lives
    yield f"the history has {summary}"
    if terms.limit_um is None and any(life.measured.any() for life in dataset.lives):
        yield "its readings are unused, since its tools have no limit; add, say, `limit: 250um`"
    if trial := advise(dataset.lives, terms.limit_um, terms.overrun_cost).lengthening_in_words():
        yield trial
    ended = sum(known_end_s(life, terms.limit_um) is not None for life in dataset.lives)
    if ended < FEWEST_LIVES:
        yield (
            f"too little data: it has {ended} of the {FEWEST_LIVES} lives that a model needs. A "
            "life counts if it was inspected near or past the limit, or came out worn, chipped "
            "or broken"
        )
        return
    yield from score_in_use(registry, history, name)

    if model is None and not has_signals(dataset):
        yield "too few lives have signals, so this is a survival model, of age alone"
        model = BASELINE_MODEL
    passed, outcome = _attempt(registry, name, lives, by, model or "auto")
    yield outcome
    if model is None and not passed:
        # Until sensors earn their place, past lives may still be a better guide than the count.
        active = promotion.active_bundle(registry, name)
        if active is None or active.manifest.model == BASELINE_MODEL:
            yield _attempt(registry, name, lives, by, BASELINE_MODEL)[1]


def _attempt(
    registry: Registry, name: str, lives: TrainingLives, by: str, model: str
) -> tuple[bool, str]:
    """Whether this kind of model passes the gate, and what was done about it."""
    dataset, terms, _ = lives
    data, decisions = _described(lives), registry.decisions(name)
    fingerprints = {life.fingerprint for life in dataset.lives}
    for earlier in registry.versions(name):
        # One that passed and was never promoted is from a job that was killed in between.
        settled = not earlier.passed or any(each.version == earlier.version for each in decisions)
        same = (earlier.model, earlier.data) == (model, data) and set(earlier.lives) <= fingerprints
        if same and settled:
            return bool(earlier.passed), f"nothing is new since version {earlier.version} ({model})"

    verdict = judge_training(model, promotion.active_bundle(registry, name), dataset, terms)
    if verdict.passed is None:
        return False, verdict.why
    version = promotion.publish(registry, name, terms.train(model, dataset), by, data, verdict)
    if verdict.passed:
        promotion.promote(registry, promotion.Candidate(name, version, verdict, len(decisions)), by)
    fate = "is now active" if verdict.passed else "is published, but the gate stopped it"
    return verdict.passed, f"version {version} ({model}) {fate}: {verdict.why}"


def _described(lives: TrainingLives) -> str:
    """It changes with anything that would change the model, but the lives' own signals."""
    terms = lives.terms
    facts = [
        lives.summary,
        terms.limit_um and f"to a limit of {terms.limit_um:g} µm",
        terms.count_s and f"against a count of {spoken_duration(terms.count_s)}",
        f"with an overrun at {terms.overrun_cost:.3g} edges",
    ]
    return ", ".join(str(fact) for fact in facts if fact)
