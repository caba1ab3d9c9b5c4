"""Wires the features service into a process."""

from edgelife.host.process import Process
from edgelife_features.stage import FeaturesStage


async def start(process: Process) -> None:
    """With no broker there are no raw signals to read: each source runs the stage itself."""
    if process.plant.kafka:
        process.host(stage := FeaturesStage(process.plant))
        process.tick(stage)
