"""The chassis as a source. The driver is imported late, since it needs the "ni" extra."""

import threading
from collections.abc import Generator
from functools import partial

from edgelife.errors import UserError
from edgelife.messages import Record
from edgelife.plant import Machine
from edgelife.plant.sources import NiSource
from edgelife_daq.feed import Feed
from edgelife_daq.ni.plan import plan_tasks


def feed_for(machine_id: str, machine: Machine, source: NiSource) -> Feed:
    plans = plan_tasks(machine_id, source, machine.channels)
    from edgelife_daq.ni.feed import ni_feed

    return partial(ni_feed, machine_id, source, plans)


def trial(machine_id: str, machine: Machine, source: NiSource) -> Generator[Record, None, None]:
    plans = plan_tasks(machine_id, source, machine.channels)
    from edgelife_daq.ni.driver import ChassisError
    from edgelife_daq.ni.feed import acquire

    try:
        # Under the service's own name, this would take the chassis from it.
        yield from acquire(machine_id, source, plans, threading.Event(), owner="edgelife-check")
    except ChassisError as error:
        raise UserError(str(error)) from error
