"""Scores the active version and the one in shadow, on the lives that have ended meanwhile.

The stored windows go through the same stages as live ones. So the version in shadow gets the
estimates and alarms that it would have given, and costs the running plant nothing.
"""

from collections.abc import Iterator
from datetime import datetime

from edgelife.bundle import Bundle
from edgelife.errors import UserError
from edgelife.registry import Registry
from edgelife_training.gate import Verdict, judge_bundle
from edgelife_training.plant_lives import PlantLives
from edgelife_training.promotion import active_bundle


def score_in_use(registry: Registry, lives: PlantLives, name: str) -> Iterator[str]:
    """Records each result in the registry, and says it in a line."""

    def score(version: str, since: datetime, rival: Bundle | None) -> Verdict:
        dataset, terms, _ = lives.of(name, ended_after=since)
        try:
            verdict = judge_bundle(registry.load(name, version), rival, dataset, terms)
        except UserError as misfit:
            return Verdict(None, f"the history cannot judge it: {misfit}")
        if verdict.passed is not None:
            registry.record_result(name, version, verdict.scores)
        return verdict

    if decisions := registry.decisions(name):
        active = decisions[-1]
        verdict = score(active.version, active.time, None)
        if verdict.passed is not None:
            yield f"version {active.version}, active since {active.time:%Y-%m-%d}: {verdict.why}"
    if shadow := registry.shadow(name):
        verdict = score(shadow.version, shadow.time, active_bundle(registry, name))
        fate = "it would pass the gate; " if verdict.passed else ""
        since = f"in shadow since {shadow.time:%Y-%m-%d}"
        yield f"version {shadow.version}, {since}: {fate}{verdict.why}"
