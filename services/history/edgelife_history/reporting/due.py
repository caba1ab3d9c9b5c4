"""The edges that need changing soon, as the board stands."""

from datetime import datetime, timedelta
from typing import NamedTuple, cast

from sqlalchemy import Connection, select

from edgelife import topics, wire
from edgelife.messages import Estimate
from edgelife.plant import Plant
from edgelife_history.odometer import SLACK_S
from edgelife_history.schema import EDGES, ESTIMATES

_CALLED_FOR = ("breakage", "change_now", "change_soon")
_FAR_OFF_S = 10 * 365 * 86_400


class Due(NamedTuple):
    estimate: Estimate
    earliest: datetime
    likely: datetime


def due_by(connection: Connection, plant: Plant, now: datetime, until: datetime) -> list[Due]:
    """The most urgent leads."""
    due = []
    # An edge wears only as it cuts, and then gets a new estimate: so the last one holds now.
    for estimate in sorted(_latest_estimates(connection), key=lambda each: each.urgency):
        if estimate.parked or estimate.machine not in plant.machines:
            continue
        left = estimate.change_in_s or estimate.rul_s
        earliest_s = left.low if estimate.due_in_s is None and left else estimate.due_in_s
        called_for = estimate.condition in _CALLED_FOR
        if estimate.condition == "breakage" or (earliest_s is None and called_for):
            due.append(Due(estimate, now, now))
        elif earliest_s is not None:
            waits_s = earliest_s, max(earliest_s, left.likely if left else 0)
            earliest, likely = (now + timedelta(0, min(max(s, 0), _FAR_OFF_S)) for s in waits_s)
            if called_for or earliest < until:
                due.append(Due(estimate, earliest, likely))
    return due


def _latest_estimates(connection: Connection) -> list[Estimate]:
    edge, estimate = EDGES.c, ESTIMATES.c
    latest = (
        select(estimate.record)
        .where(estimate.machine == edge.machine, estimate.tool == edge.tool)
        .where(estimate.odometer_s > edge.start_s + SLACK_S, estimate.seq >= edge.first_seq)
        .order_by(estimate.seq.desc(), estimate.odometer_s.desc())
        .limit(1)
    )
    in_use = (
        select(edge.machine, edge.tool, latest.scalar_subquery())
        .where(edge.end_s.is_(None), ~edge.undone, ~edge.forgotten)
        .order_by(edge.first_seq)
    )
    # An edge is never closed if the inference stage loses its state, so only the newest counts.
    records = {(machine, tool): record for machine, tool, record in connection.execute(in_use)}
    return [cast(Estimate, wire.decode(topics.ESTIMATES, x)) for x in records.values() if x]
