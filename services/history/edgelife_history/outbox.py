"""The events that each webhook is still owed. They are queued in the event's own transaction."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, select, update

from edgelife.messages import SECOND_NS
from edgelife.plant.history import Webhook
from edgelife_history.database import Database
from edgelife_history.rows import Row
from edgelife_history.schema import DELIVERIES, EVENTS

LONGEST_WAIT_S = 300

_owed = DELIVERIES.c
_ITS_EVENT = (EVENTS.c.machine == _owed.machine) & (EVENTS.c.id == _owed.event)


class Delivery(NamedTuple):
    webhook: str
    machine: str
    event: str
    attempts: int
    error: str
    """Why the last attempt failed."""
    queued_ns: int
    due_ns: int | None
    delivered_ns: int | None
    cloud_event: bytes


_DELIVERIES = select(*(_owed[name] for name in Delivery._fields[:-1]), EVENTS.c.cloud_event).join(
    EVENTS, _ITS_EVENT
)


def deliveries_of(event: Row, webhooks: Mapping[str, Webhook]) -> list[Row]:
    now_ns = time.time_ns()
    return [
        {
            "webhook": name,
            "machine": event["machine"],
            "event": event["id"],
            "seq": event["seq"],
            "alarm": event["alarm"] or event["id"],
            "queued_ns": now_ns,
            "due_ns": now_ns,
            "attempts": 0,
            "error": "",
        }
        for name, webhook in webhooks.items()
        if webhook.wants(f"{event['kind']}.{event['action']}", event["replay"])
    ]


def claim(database: Database, webhook: str, most: int, for_s: float) -> list[Delivery]:
    """Takes deliveries that are due, and keeps other replicas off them for a while.

    One waits for the earlier events of its own alarm, so that none is cleared before it is raised,
    and for no others, so that an event which the receiver refuses holds up little.
    """
    now_ns = time.time_ns()
    earlier = DELIVERIES.alias("earlier").c
    waits = exists().where(
        *(earlier[name] == _owed[name] for name in ("webhook", "machine", "alarm")),
        earlier.seq < _owed.seq,
        earlier.delivered_ns.is_(None),
    )
    due = _DELIVERIES.where(_owed.webhook == webhook, _owed.due_ns <= now_ns, ~waits)
    with database.reading() as connection:
        rows = connection.execute(due.order_by(_owed.due_ns, _owed.seq).limit(most)).all()
    if not rows:
        return []
    lease = update(DELIVERIES).values(due_ns=now_ns + round(for_s * SECOND_NS))
    with database.writing() as connection:
        return [
            each
            for each in map(Delivery._make, rows)
            if connection.execute(lease.where(_is(each), _owed.due_ns == each.due_ns)).rowcount
        ]


def settle(database: Database, deliveries: Sequence[Delivery], errors: Sequence[str]) -> None:
    """Records attempts. An empty error means that the receiver took the event."""
    now_ns = time.time_ns()
    with database.writing() as connection:
        for delivery, error in zip(deliveries, errors, strict=True):
            wait_s = min(2 ** min(delivery.attempts, 20), LONGEST_WAIT_S)
            connection.execute(
                update(DELIVERIES)
                .where(_is(delivery), _owed.delivered_ns.is_(None))
                .values(
                    attempts=_owed.attempts + 1,
                    error=error,
                    due_ns=now_ns + wait_s * SECOND_NS if error else None,
                    delivered_ns=None if error else now_ns,
                )
            )


def backlog(database: Database, webhook: str) -> tuple[int, float]:
    """How many deliveries are waiting, and for how many seconds the oldest has been."""
    query = select(func.count(), func.min(_owed.queued_ns)).where(
        _owed.webhook == webhook, _owed.due_ns >= 0
    )
    with database.reading() as connection:
        count, oldest_ns = connection.execute(query).one()
    return count, (time.time_ns() - oldest_ns) / SECOND_NS if count else 0.0


def listing(database: Database, most: int, delivered_too: bool) -> list[Delivery]:
    """Newest first."""
    query = _DELIVERIES if delivered_too else _DELIVERIES.where(_owed.delivered_ns.is_(None))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(_owed.queued_ns.desc()).limit(most))
        return list(map(Delivery._make, rows))


def _is(delivery: Delivery) -> ColumnElement[bool]:
    return (
        (_owed.webhook == delivery.webhook)
        & (_owed.machine == delivery.machine)
        & (_owed.event == delivery.event)
    )
