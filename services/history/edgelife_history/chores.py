"""What the history service does besides writing: it delivers events and forgets old windows."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing
from functools import partial

from edgelife.errors import OutageError
from edgelife.plant import Plant
from edgelife_history.delivering.courier import Courier, Sender
from edgelife_history.delivering.people import Notifier
from edgelife_history.delivering.webhooks import Poster
from edgelife_history.retention import Retention
from edgelife_history.store import History

_DELIVER_EVERY_S = 0.5
_FORGET_EVERY_S = 60
_AFTER_OUTAGE_S = 5

log = logging.getLogger(__name__)


async def chores(history: History, plant: Plant) -> None:
    """Runs until cancelled, through any outage. Raises UserError for a bad address or secret."""
    database, settings = history.database, plant.history
    async with AsyncExitStack() as stack:
        senders: list[Sender] = [
            Notifier(name, recipient, plant.timezone) for name, recipient in settings.notify.items()
        ]
        for name, webhook in settings.webhooks.items():
            poster = Poster(plant.name, name, webhook)
            senders.append(await stack.enter_async_context(aclosing(poster)))
        forget = partial(asyncio.to_thread, Retention(database, settings).forget)
        await asyncio.gather(
            _repeat(forget, _FORGET_EVERY_S),
            *(_repeat(Courier(database, each).deliver, _DELIVER_EVERY_S) for each in senders),
        )


async def _repeat(step: Callable[[], Awaitable[bool]], rest_s: float) -> None:
    """`step` says whether there is more to do at once."""
    while True:
        try:
            await asyncio.sleep(0.05 if await step() else rest_s)
        except OutageError as outage:
            log.warning("%s", outage)
            await asyncio.sleep(_AFTER_OUTAGE_S)
