"""Which feeds a machine has. A new kind of source is one module, and one case here."""

from functools import partial

from edgelife.plant import Machine
from edgelife.plant.simulator import SimulatorSource
from edgelife.plant.sources import NiSource
from edgelife_daq.feed import Feed
from edgelife_daq.mtconnect import control_feed
from edgelife_daq.ni.plan import plan_tasks
from edgelife_daq.simulator import simulator_feed


def feeds_for(machine_id: str, machine: Machine) -> list[Feed]:
    """Raises UserError for a plan that cannot work. It touches no device: each feed does that."""
    feeds: list[Feed] = []
    match machine.source:
        case SimulatorSource():
            feeds.append(partial(simulator_feed, machine_id, machine))
        case NiSource() as source:
            plans = plan_tasks(machine_id, source, machine.channels)
            from edgelife_daq.ni.feed import ni_feed  # needs the "ni" extra

            feeds.append(partial(ni_feed, machine_id, source, plans))
    if machine.control:
        feeds.append(partial(control_feed, machine_id, machine.control, not machine.source))
    return feeds
