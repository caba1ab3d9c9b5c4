"""Which feeds a machine has. A new kind of source is one module, and one line in `SOURCES`."""

from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from edgelife.messages import Record
from edgelife.plant import Machine
from edgelife.plant.simulator import SimulatorSource
from edgelife.plant.sources import NiSource
from edgelife_daq import simulator
from edgelife_daq.control.feed import control_feed
from edgelife_daq.feed import Feed
from edgelife_daq.ni import source as ni


class Source(NamedTuple):
    """Both functions take the machine's id, the machine, and its section `source`."""

    device: str
    """What `edgelife check` calls it."""
    feed: Callable[[str, Machine, Any], Feed]
    """Raises UserError for a plan that cannot work. It touches no device: the feed does that."""
    trial: Callable[[str, Machine, Any], Generator[Record, None, None]]
    """Records for `edgelife check`, which disturb no running service. Raises UserError."""


SOURCES: dict[type, Source] = {
    NiSource: Source("chassis", ni.feed_for, ni.trial),
    SimulatorSource: Source(
        "simulator",
        lambda machine_id, machine, _: partial(simulator.simulator_feed, machine_id, machine),
        lambda machine_id, machine, _: (it for it in simulator.simulate(machine_id, machine, 0)),
    ),
}


def feeds_for(machine_id: str, machine: Machine, state: Path | None = None) -> list[Feed]:
    """`state` is the plant's folder, where a feed may keep what must outlast a restart."""
    feeds: list[Feed] = []
    if source := machine.source:
        feeds.append(SOURCES[type(source)].feed(machine_id, machine, source))
    if machine.control:
        feeds.append(partial(control_feed, machine_id, machine, machine.control, state))
    return feeds
