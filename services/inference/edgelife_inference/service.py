"""Wires the inference service into a process: its stage, its models and the ticks of time."""

import asyncio
from functools import partial

from edgelife.host.process import Process
from edgelife_inference.models.reloading import Shelf, keep_models_current
from edgelife_inference.stage import InferenceStage
from edgelife_inference.ticking import keep_ticking


async def start(process: Process) -> None:
    plant, send = process.plant, process.link.send
    shelf = Shelf(plant)
    await asyncio.to_thread(shelf.refresh)
    stage = InferenceStage(plant, shelf)
    process.host(stage)
    owned = partial(process.owned, stage)
    process.supervisor.chore(keep_models_current(shelf, stage, owned, send))
    process.supervisor.chore(keep_ticking(plant, owned, send))
