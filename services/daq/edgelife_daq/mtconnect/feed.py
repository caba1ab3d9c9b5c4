"""Follows an agent through restarts and outages."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from edgelife.errors import UserError
from edgelife.messages import Record
from edgelife.plant.sources import Control
from edgelife_daq.mtconnect.agent import Agent, AgentError
from edgelife_daq.mtconnect.items import MismatchError, choose_items
from edgelife_daq.mtconnect.state import ControlState

RETRY_AFTER_S = 1.0

log = logging.getLogger(__name__)


def control_feed(
    machine_id: str, control: Control, needs_load: bool, stop: threading.Event
) -> Iterator[Record]:
    """After any trouble it resumes from the present: records about the past would come too late.

    `needs_load` makes the spindle's load a channel, for a machine that has no other.
    """
    state: ControlState | None = None
    lost, failures = "", 0
    off = needs_load if control.off_when_unavailable is None else control.off_when_unavailable
    with closing(Agent(control.url, control.device)) as agent:
        while not stop.is_set():
            try:
                items = choose_items(agent.devices(), control, needs_load)
                page = agent.current()
                state = state or ControlState(machine_id, items, off)
                state.items = items
                yield from state.resume(page, time.time_ns(), lost)
                lost = ""
                while not stop.wait(0 if page.more and page.observations else control.poll_s):
                    page = agent.after(page)
                    failures = 0
                    yield from state.take(page, time.time_ns())
            except (AgentError, MismatchError) as error:
                if state:
                    lost = lost or str(error)[:1000]
                    yield from state.silence(time.time_ns())
                elif isinstance(error, MismatchError):
                    place = f"in the plant file, machines.{machine_id}.control"
                    raise UserError(f"{place}: {error}") from error
                if failures % 300 == 0:
                    log.warning("%s: control: %s; trying again", machine_id, error)
                stop.wait(RETRY_AFTER_S if failures else 0)
                failures += 1
