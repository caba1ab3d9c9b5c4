"""Lets a running service take in machines that are added to its plant file."""

import asyncio
import logging
from pathlib import Path

from edgelife.errors import UserError
from edgelife.plant.loading import load_plant
from edgelife.plant.schema import Plant

log = logging.getLogger(__name__)

_LOOK_S = 1.0


async def follow_additions(plant: Plant, path: Path) -> None:
    """Runs until cancelled. Machines already there keep their settings until a restart."""
    seen_ns = _changed_ns(path)
    while True:
        await asyncio.sleep(_LOOK_S)
        changed_ns = _changed_ns(path)
        if changed_ns == seen_ns:
            continue
        seen_ns = changed_ns
        try:
            edited = await asyncio.to_thread(load_plant, path)
        except UserError as mistake:
            log.error("the plant file's changes are ignored: %s", mistake)
            continue
        for name in edited.machines.keys() - plant.machines.keys():
            plant.machines[name] = edited.machines[name]
            log.info("machine %s is added", name)
        if edited.model_dump() != plant.model_dump():
            log.warning("%s has other changes, which take effect at the next start", path)


def _changed_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:  # an editor is replacing it
        return 0
