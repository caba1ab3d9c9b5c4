"""Which feeds a machine has. A new kind of source is one module, and one case here."""

from functools import partial

from edgelife.plant import Machine
from edgelife.plant.simulator import SimulatorSource
from edgelife_daq.feed import Feed
from edgelife_daq.simulator import simulator_feed


def feeds_for(machine_id: str, machine: Machine) -> list[Feed]:
    """Touches no device: each feed does that in its own thread."""
    feeds: list[Feed] = []
    match machine.source:
        case SimulatorSource():
            feeds.append(partial(simulator_feed, machine_id, machine))
    return feeds
