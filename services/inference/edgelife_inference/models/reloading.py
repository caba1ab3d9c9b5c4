"""Hot reload: the host loads and proves a bundle, then announces it in each machine's log."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import suppress

from prometheus_client import Counter, Gauge

from edgelife.errors import OutageError, UserError
from edgelife.messages import Activate, Record
from edgelife.plant import Plant
from edgelife.registry import Registry
from edgelife_inference.models.model import Model
from edgelife_inference.stage import InferenceStage

log = logging.getLogger(__name__)

POLL_S = 0.5
_RETRY_S = 30.0
_IDLE_S = 600.0
_RELOADS = Counter("edgelife_model_reloads", "Bundles that were tried", ["model", "result"])
_VERSION = Gauge("edgelife_model_version", "The version that is proved and active", ["model"])


class Shelf:
    """Holds proved models for the stage. A bundle that fails never gets onto it."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._registry = Registry(plant.models)
        self._active: dict[str, str] = {}
        self._models: dict[str, Model] = {}
        self._used: set[str] = set()
        self._swept_s = time.monotonic()
        self._retry_s: dict[str, float] = {}
        self._names: tuple[int, set[str]] = 0, set()
        self.refusals: dict[str, tuple[str, str]] = {}
        """By name: the version that should be active, and why it is not."""

    def active(self, name: str) -> str | None:
        return self._active.get(name)

    def get(self, label: str) -> Model | None:
        """Loads on the spot only when a restored snapshot names a version that is not active."""
        self._used.add(label)
        if label not in self._models:
            with suppress(UserError, OutageError):
                self._load(label)
        return self._models.get(label)

    def refresh(self) -> None:
        """Follows the registry. It blocks while a bundle loads, so call it in a thread."""
        for name in self._model_names():
            version = ""
            try:
                version = self._registry.active(name) or ""
                if version and self._load(label := f"{name}/{version}"):
                    self._active[name] = label
                    _VERSION.labels(name).set(int(version))
                    self.refusals.pop(name, None)
            except OutageError:
                continue
            except UserError as failure:
                self.refusals[name] = version, str(failure)
        if time.monotonic() > self._swept_s + _IDLE_S:
            for label in set(self._models) - self._used - set(self._active.values()):
                del self._models[label]
            self._used, self._swept_s = set(), time.monotonic()

    def _model_names(self) -> set[str]:
        machines = list(self._plant.machines.values())
        if self._names[0] != len(machines):
            names = {tool.model for each in machines for tool in each.tools.values() if tool.model}
            self._names = len(machines), names
        return self._names[1]

    def _load(self, label: str) -> bool:
        """False if it failed lately, and is not due another try."""
        if label in self._models or time.monotonic() < self._retry_s.get(label, 0):
            return label in self._models
        name, _, version = label.partition("/")
        failures = _RELOADS.labels(name, "failed")  # starts at 0, so that the first one shows
        try:
            self._models[label] = Model(self._registry.load(name, version))
        except (UserError, OutageError) as failure:
            self._retry_s[label] = time.monotonic() + _RETRY_S
            failures.inc()
            log.error("model %s will not serve: %s", label, failure)
            raise
        _RELOADS.labels(name, "loaded").inc()
        log.info("model %s is loaded and proved", label)
        return True


async def keep_models_current(
    shelf: Shelf,
    stage: InferenceStage,
    owned: Callable[[], Collection[str]],
    send: Callable[[Sequence[Record]], Awaitable[None]],
) -> None:
    """Runs until cancelled."""
    announced: dict[tuple[str, str], tuple[str, str]] = {}
    while True:
        await asyncio.sleep(POLL_S)
        await asyncio.to_thread(shelf.refresh)
        due = {
            (machine, name): news
            for machine in owned()
            for name, news in _news(shelf, stage, machine)
        }
        commands = [
            # A refusal's id is fixed, so that a restart does not report it again.
            Activate.issue(
                machine,
                "registry",
                f"refuse {name}/{version}" if refusal else None,
                model=name,
                version=version,
                refusal=refusal,
            )
            for (machine, name), (version, refusal) in due.items()
            if announced.get((machine, name)) != (version, refusal)
        ]
        with suppress(OutageError):
            if commands:
                await send(commands)
            announced = due


def _news(
    shelf: Shelf, stage: InferenceStage, machine: str
) -> Iterator[tuple[str, tuple[str, str]]]:
    """For each model whose state the machine's log does not show: its version, and any refusal."""
    for name, label in list(stage.labels(machine).items()):
        active = shelf.active(name)
        if name in shelf.refusals:
            yield name, shelf.refusals[name]
        elif active and active != label:
            yield name, (active.partition("/")[2], "")
