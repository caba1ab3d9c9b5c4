"""Finds what was observed of an edge: the rows that lie on its stretch of the tool's odometer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Column, ColumnElement, Connection, Row, Table, select

from edgelife.messages import Edge
from edgelife_history.schema import EDGES

SLACK_S = 1e-5
"""A start plus an age may miss the odometer by its last bit."""

Stored = Row[*tuple[Any, ...]]


class Stretch(NamedTuple):
    """An edge's place on its tool's odometer."""

    machine: str
    edge: Edge
    first_seq: int
    """Tells the odometer from one that began again at 0."""


def on_edge(connection: Connection, table: Table, stretch: Stretch) -> list[ColumnElement[bool]]:
    """The conditions that pick out an edge's rows of `table`."""
    machine, edge, first_seq = stretch
    zeroings = select(EDGES.c.first_seq).where(
        EDGES.c.machine == machine, EDGES.c.tool == edge.tool, EDGES.c.zeroed
    )
    seqs = connection.scalars(zeroings).all()
    row = table.c
    conditions = [
        row.machine == machine,
        row.tool == edge.tool,
        row.odometer_s > edge.start_s + SLACK_S,
        row.seq >= max((seq for seq in seqs if seq <= first_seq), default=0),
        row.seq < min((seq for seq in seqs if seq > first_seq), default=2**62),
    ]
    if edge.end_s is not None:
        conditions.append(row.odometer_s <= edge.end_s + SLACK_S)
    return conditions


def thinned(
    connection: Connection, column: Column[Any], stretch: Stretch, most: int
) -> Sequence[Stored]:
    """The odometer and the column along an edge, in at most `most` even steps up to the last."""
    table = column.table
    mine, key = on_edge(connection, table, stretch), (table.c.odometer_s, table.c.seq)
    keys = connection.execute(select(*key).where(*mine).order_by(*key)).all()
    wanted = select(table.c.odometer_s, column).where(*mine).order_by(*key)
    if most < len(keys):
        picks = np.linspace(len(keys) - 1, 0, most).round().astype(int)
        wanted = wanted.where(table.c.seq.in_([keys[pick].seq for pick in picks]))
    return connection.execute(wanted).all()
