"""Wires the inference service into a process: its stage, its models and the ticks of time."""

from functools import partial

from edgelife.host.process import Process
from edgelife_inference.models.hosting import LoadingStage


async def start(process: Process) -> None:
    plant, send = process.plant, process.link.send
    stage = LoadingStage(plant)
    process.host(stage)
    owned = partial(process.owned, stage)
    process.supervisor.chore(stage.keep_current(owned, send))
    process.tick(stage)
