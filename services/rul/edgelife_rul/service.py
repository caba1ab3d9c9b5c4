"""Wires the rul service into a process."""

from edgelife.host.process import Process
from edgelife_rul.stage import RulStage


async def start(process: Process) -> None:
    process.host(RulStage(process.plant))
