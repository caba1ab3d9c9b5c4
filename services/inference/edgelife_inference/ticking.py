"""Puts the passing of time into each live machine's log."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress

from edgelife.errors import OutageError
from edgelife.messages import Record, Tick
from edgelife.messages.record import TICK_S
from edgelife.plant import Plant


async def keep_ticking(
    plant: Plant,
    owned: Callable[[], Collection[str]],
    send: Callable[[Sequence[Record]], Awaitable[None]],
) -> None:
    """Runs until cancelled. A tick that cannot be sent is not missed: nothing else is, either."""
    while True:
        await asyncio.sleep(TICK_S)
        now_ns = time.time_ns()
        ticks = [
            Tick(name, now_ns // 1000, now_ns) for name in owned() if plant.machines[name].live
        ]
        if ticks:
            with suppress(OutageError):
                await send(ticks)
