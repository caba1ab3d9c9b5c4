"""Takes what one receiver is owed from the outbox, sends it, and records how that went."""

import asyncio
import logging
from typing import Protocol

from prometheus_client import Counter, Gauge

from edgelife_history.database import Database
from edgelife_history.delivering import outbox
from edgelife_history.delivering.outbox import Delivery

ATTEMPTS = Counter("edgelife_webhook_attempts", "Posts of an event", ["webhook", "result"])
WAITING = Gauge("edgelife_webhook_waiting", "Events not yet delivered", ["webhook"])
OLDEST = Gauge("edgelife_webhook_oldest_seconds", "The longest wait of an event", ["webhook"])

log = logging.getLogger(__name__)


class Sender(Protocol):
    name: str
    """As in the outbox."""
    subject: str
    """As in the log."""
    longest_send_s: float
    most_attempts: float

    def room(self) -> int:
        """How many events it will take at once just now."""

    async def send(self, delivery: Delivery) -> str:
        """Why it failed, without the address, which may be a secret; empty if it was taken."""


class Courier:
    def __init__(self, database: Database, sender: Sender) -> None:
        self._database, self._sender = database, sender
        for result in ("delivered", "failed"):
            ATTEMPTS.labels(sender.name, result)

    async def deliver(self) -> bool:
        """Tries a few of the deliveries that are due. True if any was taken."""
        sender, name, database = self._sender, self._sender.name, self._database
        lease_s = sender.longest_send_s + 5
        due = await asyncio.to_thread(outbox.claim, database, name, sender.room(), lease_s)
        errors = await asyncio.gather(*map(sender.send, due))
        if due:
            await asyncio.to_thread(outbox.settle, database, due, errors, sender.most_attempts)
        waiting, oldest_s = await asyncio.to_thread(outbox.backlog, database, name)
        WAITING.labels(name).set(waiting)
        OLDEST.labels(name).set(oldest_s)
        for error in errors:
            ATTEMPTS.labels(name, "failed" if error else "delivered").inc()
        if any(errors):
            log.warning("%s: %s; events waiting: %d", sender.subject, max(errors), waiting)
        return "" in errors
