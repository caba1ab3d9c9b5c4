"""Writes the chain's records to SQL, and answers the board's questions about the past."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection, Table, select

from edgelife import topics, wire
from edgelife.archive import Reading
from edgelife.messages import Edge, Estimate, Event, Record
from edgelife.plant import Plant
from edgelife_history import outbox
from edgelife_history.database import Database
from edgelife_history.joins import SLACK_S, Stored, as_edge, on_edge, placed_inspections
from edgelife_history.rows import Row, tabulate
from edgelife_history.schema import DELIVERIES, EDGES, ESTIMATES, EVENTS, POSITIONS

_CHANGEABLE = ("seq", *Edge.__struct_fields__[1:])


class History:
    """An `edgelife.archive.Archive`, safe to share between threads.

    Every method may block, and raises OutageError while the database is away or its disk is full.
    """

    def __init__(self, plant: Plant, *, patient: bool = False) -> None:
        """A `patient` one opens even while the database is away, as a service must."""
        self.database = Database(plant, patient)
        self._webhooks = plant.history.webhooks

    def write(self, records: Iterable[Record], positions: Mapping[str, int]) -> None:
        """Stores all of it or none. Writing a record again, at any later time, changes nothing."""
        tables = tabulate(records)
        with self.database.writing() as connection:
            for table, rows in tables.items():
                if table is EDGES:
                    self._write_edges(connection, rows)
                elif table is EVENTS:
                    self._write_events(connection, rows)
                else:
                    self._add(connection, table, rows)
            if positions:
                insert = self.database.insert(POSITIONS)
                moved = {"position": insert.excluded.position}
                connection.execute(
                    insert.on_conflict_do_update(index_elements=["name"], set_=moved),
                    [{"name": name, "position": positions[name]} for name in sorted(positions)],
                )

    def positions(self) -> dict[str, int]:
        with self.database.reading() as connection:
            return {row.name: row.position for row in connection.execute(select(POSITIONS))}

    def close(self) -> None:
        self.database.close()

    def edges(self, machine: str, tool: str, most: int) -> list[Edge]:
        query = (
            select(EDGES)
            .where(EDGES.c.machine == machine, EDGES.c.tool == tool, ~EDGES.c.undone)
            # A tool's first record may both end an edge and begin the next.
            .order_by(EDGES.c.first_seq.desc(), EDGES.c.end_s.is_not(None), EDGES.c.zeroed)
            .limit(most)
        )
        with self.database.reading() as connection:
            return [as_edge(row) for row in connection.execute(query)]

    def edge(self, machine: str, edge_id: str) -> Edge | None:
        with self.database.reading() as connection:
            row = _find(connection, machine, edge_id)
        return as_edge(row) if row else None

    def curve(self, machine: str, edge_id: str, most: int) -> list[Estimate]:
        """What each estimate said stands, but its age follows the edge's start as that now is."""
        key = (ESTIMATES.c.odometer_s, ESTIMATES.c.seq)
        with self.database.reading() as connection:
            row = _find(connection, machine, edge_id)
            if row is None or row.undone:
                return []
            mine = on_edge(connection, ESTIMATES, row)
            keys = connection.execute(select(*key).where(*mine).order_by(*key)).all()
            picks = np.linspace(len(keys) - 1, 0, min(most, len(keys))).round().astype(int)
            wanted = select(ESTIMATES.c.record).order_by(*key)
            if len(picks) < len(keys):
                wanted = wanted.where(ESTIMATES.c.seq.in_([keys[pick].seq for pick in picks]))
            stored = connection.scalars(wanted.where(*mine)).all()
        edge = as_edge(row)
        return [
            replace(issued, edge=edge, age_s=issued.age_s + (issued.edge.start_s - edge.start_s))
            for issued in (cast(Estimate, wire.decode(topics.ESTIMATES, each)) for each in stored)
        ]

    def readings(self, machine: str, edge_id: str) -> list[Reading]:
        placed = placed_inspections()
        with self.database.reading() as connection:
            edge = _find(connection, machine, edge_id)
            if edge is None:
                return []
            rows = connection.execute(
                select(placed)
                .where(placed.c.machine == machine, placed.c.tool == edge.tool)
                .where(placed.c.odometer_s >= edge.start_s - SLACK_S, placed.c.edge == edge.id)
                .order_by(placed.c.odometer_s, placed.c.seq)
            ).all()
        return [
            Reading(r.time_ns, max(r.odometer_s - edge.start_s, 0), tuple(r.flutes_um), r.person)
            for r in rows
        ]

    def events(self, machine: str | None, most: int) -> list[Event]:
        query = select(EVENTS.c.cloud_event).order_by(EVENTS.c.time_ns.desc(), EVENTS.c.seq.desc())
        if machine is not None:
            query = query.where(EVENTS.c.machine == machine)
        with self.database.reading() as connection:
            stored = connection.scalars(query.limit(most)).all()
        return [cast(Event, wire.decode(topics.EVENTS, each)) for each in stored]

    def _add(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        connection.execute(self.database.insert(table).on_conflict_do_nothing(), rows)

    def _write_edges(self, connection: Connection, rows: Sequence[Row]) -> None:
        insert = self.database.insert(EDGES)
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["machine", "id"],
                set_={name: insert.excluded[name] for name in _CHANGEABLE},
                where=insert.excluded.seq > EDGES.c.seq,
            ),
            rows,
        )

    def _write_events(self, connection: Connection, rows: Sequence[Row]) -> None:
        """Only an event that is new is queued, so a new webhook is sent nothing from the past."""
        insert = self.database.insert(EVENTS).on_conflict_do_nothing()
        for row in rows:
            deliveries = outbox.deliveries_of(row, self._webhooks)
            if deliveries and connection.scalar(insert.returning(EVENTS.c.id), row) is not None:
                self._add(connection, DELIVERIES, deliveries)
        self._add(connection, EVENTS, rows)


def _find(connection: Connection, machine: str, edge_id: str) -> Stored | None:
    query = select(EDGES).where(EDGES.c.machine == machine, EDGES.c.id == edge_id)
    return connection.execute(query).first()
