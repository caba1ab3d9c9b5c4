"""Wires the daq service into a process."""

from collections.abc import Mapping

from edgelife.host.process import Process
from edgelife.plant import Machine
from edgelife.stage import Stage
from edgelife_daq.acquisition import Acquisition


def start(process: Process, machines: Mapping[str, Machine], *stages: Stage) -> None:
    """`stages` run on what is acquired before it is spooled, as features does on an edge PC."""
    acquisition = Acquisition(process.plant, machines)
    process.feed(acquisition.run, *stages)
    if any(machine.record for machine in machines.values()):
        process.on_any_event(acquisition.record_around)
