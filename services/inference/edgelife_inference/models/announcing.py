"""Puts each machine's first models into its log, ahead of its first window."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from edgelife.errors import OutageError, UserError
from edgelife.messages import Activate, Record
from edgelife.model_names import names_on
from edgelife.plant import Plant
from edgelife.registry import Registry

log = logging.getLogger(__name__)

Send = Callable[[Sequence[Record]], Awaitable[None]]

BY = "registry"
_PATIENCE_S = 5.0


async def announce_models(plant: Plant, send: Send) -> None:
    """Call it before a source starts. If it gives up, the inference host announces them later."""
    try:
        async with asyncio.timeout(_PATIENCE_S):
            if commands := await asyncio.to_thread(_activations, plant):
                await send(commands)
    except (TimeoutError, OutageError, UserError) as trouble:
        log.warning("starting without the models: %s", str(trouble) or "no answer in time")


def _activations(plant: Plant) -> list[Activate]:
    registry = Registry(plant.models)
    users = {machine: names_on(machine, settings) for machine, settings in plant.machines.items()}
    published = set(registry.folders()).intersection(set().union(*users.values()))
    active = {name: version for name in published if (version := _active(registry, name))}
    return [
        Activate.issue(machine, BY, model=name, version=active[name])
        for machine, names in users.items()
        for name in sorted(names.intersection(active))
    ]


def _active(registry: Registry, name: str) -> str | None:
    try:
        return registry.active(name)
    except UserError as damage:
        log.warning("starting without the model %s: %s", name, damage)
        return None
