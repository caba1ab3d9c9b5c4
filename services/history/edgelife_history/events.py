"""Keeps events, queues the new ones for delivery, and finds them again."""

import re
from collections.abc import Sequence

from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection

from edgelife import wire
from edgelife.archive import EventFilter
from edgelife.messages import Event
from edgelife.plant import Plant
from edgelife.tooling.ids import tool_id
from edgelife_history.database import Database
from edgelife_history.delivering import outbox
from edgelife_history.schema import EVENTS

_event = EVENTS.c


def write_events(
    database: Database, connection: Connection, events: Sequence[Event], plant: Plant
) -> None:
    """Only an event that is new is queued, so a new receiver is sent nothing from the past."""
    rows = [asdict(each) | {"person": each.by, "cloud_event": wire.encode(each)} for each in events]
    if not (plant.history.webhooks or plant.history.notify):
        database.add(connection, EVENTS, rows)
        return
    insert = database.insert(EVENTS).on_conflict_do_nothing().returning(_event.id)
    for event, row in zip(events, rows, strict=True):
        if connection.scalar(insert, row) is not None:
            outbox.queue(connection, event, plant)


def matching(machine: str | None, among: EventFilter) -> list[ColumnElement[bool]]:
    conditions = []
    if machine is not None:
        conditions.append(_event.machine == machine)
    if among.from_ns is not None:
        conditions.append(_event.time_ns >= among.from_ns)
    if among.to_ns is not None:
        conditions.append(_event.time_ns < among.to_ns)
    if among.tool:
        sisters = tool_id(re.sub(r"[!%_]", r"!\g<0>", among.tool), "%")
        conditions.append((_event.tool == among.tool) | _event.tool.like(sisters, escape="!"))
    if among.kinds:
        conditions.append(_event.kind.in_(among.kinds))
    if among.actions:
        conditions.append(_event.action.in_(among.actions))
    if among.alarm:
        conditions.append(_event.alarm == among.alarm)
    return conditions
