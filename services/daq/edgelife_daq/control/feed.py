"""Follows a control through restarts and outages."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edgelife import clock
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Record
from edgelife.plant import Machine
from edgelife.plant.control import Control
from edgelife_daq.control.choosing import choose
from edgelife_daq.control.link import LinkError, MismatchError
from edgelife_daq.control.memory import MemoryFile
from edgelife_daq.control.protocols import connect
from edgelife_daq.control.state import ControlState

RETRY_AFTER_S = 1.0
REFUSED_RETRY_AFTER_S = 30.0
"""A control may lock an account whose login fails too often."""
HOLD_NS = 5 * SECOND_NS
"""How long values stand without word from the control."""
_SAVE_EVERY_NS = 5 * SECOND_NS

log = logging.getLogger(__name__)


def control_feed(
    machine_id: str, machine: Machine, control: Control, state: Path | None, stop: threading.Event
) -> Iterator[Record]:
    """After any trouble it resumes from the present: records about the past would come too late.

    With `state`, the plant's folder, counters are also followed across a restart.
    """
    file = MemoryFile(state and state / "controls" / machine_id)
    follower = _Follower(machine_id, machine, control, file)
    while not stop.is_set():
        try:
            yield from follower.follow(stop)
        except (LinkError, MismatchError) as error:
            yield from follower.wait_out(error, stop)
    file.save(at_once=True)


class _Follower:
    def __init__(self, machine_id: str, machine: Machine, control: Control, file: MemoryFile):
        self._machine_id, self._machine, self._control = machine_id, machine, control
        self._file, self._state = file, ControlState(machine_id, machine, file.memory)
        self._heard_ns: int | None = None
        self._saved_ns = 0
        self._lost, self._failures = "", 0
        self._is_silent = False

    def follow(self, stop: threading.Event) -> Iterator[Record]:
        with closing(connect(self._control)) as link:
            chosen = choose(link, self._control, self._machine)
            report = link.read()
            # An agent that answers `current` and nothing else is still in its outage.
            later, self._heard_ns = link.read(), clock.now_ns()
            yield from self._state.resume(chosen, report, self._heard_ns, self._lost)
            report, self._lost, self._failures, self._is_silent = later, "", 0, False
            while clock.now_ns() - self._heard_ns <= HOLD_NS:
                self._heard_ns = clock.now_ns()
                yield from self._state.take(report, self._heard_ns)
                if self._heard_ns - self._saved_ns > _SAVE_EVERY_NS:
                    self._saved_ns = self._heard_ns
                    self._file.save()
                if stop.wait(0 if report.more else self._control.poll_s):
                    return
                report = link.read()
        raise LinkError("the control was not read in time")

    def wait_out(self, error: Exception, stop: threading.Event) -> Iterator[Record]:
        """A mismatch ends the service only at its start: later, other machines depend on it."""
        is_mismatch = isinstance(error, MismatchError)
        if self._heard_ns is not None:
            self._lost = self._lost or str(error)[:1000]
            is_long = is_mismatch or clock.now_ns() - self._heard_ns > HOLD_NS
            if is_long and not self._is_silent:
                self._is_silent = True
                yield from self._state.silence(clock.now_ns())
        elif is_mismatch and not self._failures:
            raise UserError(f"in the plant file, machines.{self._machine_id}.control: {error}")
        if self._failures % 300 == 0 or is_mismatch:
            log.warning("%s: control: %s; trying again", self._machine_id, error)
        stop.wait(REFUSED_RETRY_AFTER_S if is_mismatch else RETRY_AFTER_S if self._failures else 0)
        self._failures += 1
