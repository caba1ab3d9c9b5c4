"""The latest word from every machine, and how far it can still be believed."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from edgelife.messages import SECOND_NS, Alarm, Receipt, Status
from edgelife.messages.record import TICK_S
from edgelife.plant import Machine, Plant
from edgelife_fleet.urgency import Standing, standings

STALE_AFTER_S = 5 * TICK_S
"""Every tick brings a status, whatever the machine is doing."""

Freshness = Literal["live", "stale", "waiting", "replay"]


@dataclass(frozen=True)
class MachineView:
    name: str
    settings: Machine
    status: Status | None = None
    heard_ns: int = 0
    """When the status was last known to be true."""

    @cached_property
    def edges(self) -> list[Standing]:
        """Worked out at most once for each status, however many boards are watching."""
        return standings(self.status) if self.status else []

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        return self.status.alarms if self.status else ()

    def freshness(self, now_ns: int) -> Freshness:
        if not self.settings.live:
            return "replay"
        if self.status is None:
            return "waiting"
        return "stale" if now_ns - self.heard_ns > STALE_AFTER_S * SECOND_NS else "live"

    def receipt(self, command_id: str) -> Receipt | None:
        receipts = self.status.receipts if self.status else ()
        return next((each for each in reversed(receipts) if each.command_id == command_id), None)


class PlantView:
    """Updated on the event loop, and readable from any thread.

    It shows the plant's machines of the moment, since some may be added while it runs.
    """

    def __init__(self, plant: Plant, clock_ns: Callable[[], int] = time.time_ns) -> None:
        self.plant = plant
        self.clock_ns = clock_ns
        self._heard: dict[str, MachineView] = {}
        self._updated: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def machine(self, name: str) -> MachineView:
        return self._heard.get(name) or MachineView(name, self.plant.machines[name])

    def machines(self) -> list[MachineView]:
        return [self.machine(name) for name in list(self.plant.machines)]

    def update(self, status: Status) -> None:
        """The highest `seq` wins. Its cost does not grow with the plant or with the status."""
        if status.machine not in self.plant.machines:
            return
        known = self.machine(status.machine)
        if known.status and status.seq <= known.status.seq:
            return
        # A status is no fresher than its own time, so that one read from the topic at start, or
        # from a chain that lags, looks old; and no fresher than its arrival, so that a clock
        # running ahead cannot hide a stop.
        heard_ns = max(known.heard_ns, min(status.time_ns, self.clock_ns()))
        self._heard[known.name] = MachineView(known.name, known.settings, status, heard_ns)
        if updated := self._updated.pop(status.machine, None):
            updated.set()

    async def receipt(self, machine: str, command_id: str) -> Receipt:
        """Waits for as long as the chain takes to deal with the command."""
        while (receipt := self.machine(machine).receipt(command_id)) is None:
            await self._updated[machine].wait()
        return receipt
