"""From the plant's own history to an active model: export, train, gate and publish."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from importlib.util import find_spec

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.plant import Plant, Tool
from edgelife.registry import Registry
from edgelife_history.export import Export, export_lives
from edgelife_history.store import History
from edgelife_training.clock import with_columns
from edgelife_training.gate import FEWEST_LIVES, active_bundle, judge_training, known_end_s
from edgelife_training.models import BASELINE_MODEL, train_model

LATEST_LIVES = 200
_NOMINAL_LIMIT_UM = 300.0
"""Stands in where no wear is measured, and lives end only when someone says so."""


def model_names(plant: Plant) -> list[str]:
    return sorted({tool.model for tool in _tools(plant) if tool.model})


def lives_for(plant: Plant, name: str, most: int = LATEST_LIVES) -> Export:
    """Those of every tool that the plant file gives this model."""
    with closing(History(plant)) as history:
        return export_lives(history, plant, lambda _, __, tool: tool.model == name, most)


def retrain(plant: Plant, name: str, model: str | None, by: str, most: int) -> Iterator[str]:
    """Says what it does, a line at a time. `model` is the kind; with none, the data decides."""
    exported = lives_for(plant, name, most)
    dataset = exported.dataset
    yield f"the history has {exported}"
    limit_um = _limit_um(plant, name, dataset)
    ended = sum(known_end_s(life, limit_um) is not None for life in dataset.lives)
    if ended < FEWEST_LIVES:
        yield (
            f"too little data: {ended} lives have a known end, and {FEWEST_LIVES} must. A life "
            "counts if it was inspected near or past the limit, or came out worn, chipped or broken"
        )
        return

    can_train = find_spec("onnx") is not None
    if model is None and (obstacle := _obstacle_to_sensors(dataset, can_train)):
        yield f"{obstacle}, so this is a survival model, of age alone"
        model = BASELINE_MODEL
    if model == BASELINE_MODEL and not can_train:
        # Cutting conditions would need a graph.
        dataset = with_columns(dataset, [])

    registry = Registry(plant.models)
    data = f"{exported}, to a limit of {limit_um:g} µm"
    attempt = partial(_attempt, registry, name, dataset, limit_um, data, by)
    passed, outcome = attempt(model or "auto")
    yield outcome
    if model is None and not passed:
        # Until sensors earn their place, past lives are still a better guide than a fixed count.
        active = active_bundle(registry, name)
        if active is None or active.manifest.model == BASELINE_MODEL:
            yield attempt(BASELINE_MODEL)[1]


def _attempt(
    registry: Registry, name: str, dataset: Dataset, limit_um: float, data: str, by: str, model: str
) -> tuple[bool, str]:
    """Whether this kind of model passes the gate, and what was done about it."""
    decisions = registry.decisions(name)
    fingerprints = {life.fingerprint for life in dataset.lives}
    for earlier in registry.versions(name):
        # One that passed and was never promoted is from a job that was killed in between.
        settled = not earlier.passed or any(each.version == earlier.version for each in decisions)
        same = (earlier.model, earlier.data) == (model, data) and set(earlier.lives) <= fingerprints
        if same and settled:
            return bool(earlier.passed), f"nothing is new since version {earlier.version} ({model})"

    verdict = judge_training(model, active_bundle(registry, name), dataset, limit_um)
    if verdict.passed is None:
        return False, verdict.why
    bundle = train_model(model, dataset, limit_um)
    version = registry.publish(
        name, bundle, by, verdict.scores, data=data, passed=verdict.passed, verdict=verdict.why
    )
    if verdict.passed:
        registry.promote(name, version, by, verdict.why, as_of=len(decisions))
    fate = "is now active" if verdict.passed else "is published, but the gate stopped it"
    return verdict.passed, f"version {version} ({model}) {fate}: {verdict.why}"


def _tools(plant: Plant) -> list[Tool]:
    return [tool for machine in plant.machines.values() for tool in machine.tools.values()]


def _limit_um(plant: Plant, name: str, dataset: Dataset) -> float:
    users = (tool for tool in _tools(plant) if tool.model == name)
    limits_um = sorted({tool.limit_um for tool in users if tool.limit_um})
    if len(limits_um) > 1:
        limits = " and ".join(f"{limit_um:g} µm" for limit_um in limits_um)
        raise UserError(f"its tools have limits of {limits}; give each limit a `model:` of its own")
    if not limits_um and any(life.measured.any() for life in dataset.lives):
        raise UserError("its tools are inspected but have no limit; add, say, `limit: 250um`")
    return limits_um[0] if limits_um else _NOMINAL_LIMIT_UM


def _obstacle_to_sensors(dataset: Dataset, can_train: bool) -> str:
    if len(dataset.about.columns) == len(dataset.about.conditions):
        return "too few lives have signals"
    if not any(life.measured.any() for life in dataset.lives):
        return "no wear has been measured"
    return "" if can_train else 'the "train" extra is not installed'
