"""Wires the history service into a process: it writes, delivers events and forgets old windows."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

import httpx
from sqlalchemy import Table, delete, select

from edgelife.errors import OutageError
from edgelife.host.process import Process
from edgelife.messages import SECOND_NS
from edgelife.plant import Plant
from edgelife_history.database import Database
from edgelife_history.hosting import HistoryStore
from edgelife_history.schema import ESTIMATES, PASSES, WINDOWS
from edgelife_history.store import History
from edgelife_history.webhooks import Courier

_DELIVER_EVERY_S = 0.5
_FORGET_EVERY_S = 60
_AFTER_OUTAGE_S = 5
_FORGOTTEN_AT_ONCE = 5000
"""Few enough that the writer never waits long for SQLite's one lock."""

log = logging.getLogger(__name__)


async def start(process: Process) -> None:
    history = open_history(process)
    process.keep_results(HistoryStore(history, process.link))
    process.supervisor.chore(chores(history, process.plant))


def open_history(process: Process) -> History:
    """It opens even while the database is away, and closes with the process."""
    return process.stack.enter_context(closing(History(process.plant, patient=True)))


async def chores(history: History, plant: Plant) -> None:
    """Runs until cancelled, through any outage. Raises UserError for a webhook's bad secret."""
    database, settings = history.database, plant.history
    couriers = [Courier(database, plant.name, *each) for each in settings.webhooks.items()]
    keep_s = {
        WINDOWS: settings.keep_windows_s,
        PASSES: settings.keep_windows_s,
        ESTIMATES: settings.keep_estimates_s,
    }
    forgetting = [partial(asyncio.to_thread, forget, database, *each) for each in keep_s.items()]
    await asyncio.gather(
        *map(_deliver, couriers), *(_repeat(step, _FORGET_EVERY_S) for step in forgetting)
    )


def forget(database: Database, table: Table, keep_s: float) -> bool:
    """Deletes the oldest of the rows that are past their time. True if there may be more."""
    time_ns = table.c.time_ns
    expired = time_ns < time.time_ns() - round(keep_s * SECOND_NS)
    oldest = select(time_ns).where(expired).order_by(time_ns).limit(_FORGOTTEN_AT_ONCE)
    with database.reading() as connection:
        times_ns = connection.scalars(oldest).all()
    if times_ns:
        with database.writing() as connection:
            connection.execute(delete(table).where(time_ns <= times_ns[-1]))
    return len(times_ns) == _FORGOTTEN_AT_ONCE


async def _deliver(courier: Courier) -> None:
    async with httpx.AsyncClient(timeout=None) as client:
        await _repeat(partial(courier.deliver, client), _DELIVER_EVERY_S)


async def _repeat(step: Callable[[], Awaitable[bool]], rest_s: float) -> None:
    """`step` says whether there is more to do at once."""
    while True:
        try:
            await asyncio.sleep(0.05 if await step() else rest_s)
        except OutageError as outage:
            log.warning("%s", outage)
            await asyncio.sleep(_AFTER_OUTAGE_S)
