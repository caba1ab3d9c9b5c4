"""Which edge a window, an estimate or an inspection belongs to, as the boundaries now stand."""

from typing import Any, Protocol

from sqlalchemy import ColumnElement, Connection, Row, Subquery, Table, case, func, or_, select

from edgelife.messages import Edge
from edgelife_history.schema import EDGES, INSPECTIONS

SLACK_S = 1e-5
"""A start plus an age may miss the odometer by its last bit."""

Stored = Row[*tuple[Any, ...]]


class Stretch(Protocol):
    """An edge's place on its tool's odometer, as in a row of `EDGES`."""

    machine: str
    tool: str
    start_s: float
    end_s: float | None
    first_seq: int


def as_edge(row: Stored) -> Edge:
    return Edge(*(getattr(row, field) for field in Edge.__struct_fields__))


def on_edge(connection: Connection, table: Table, edge: Stretch) -> list[ColumnElement[bool]]:
    """The conditions that pick out an edge's rows of `table`."""
    zeroings = select(EDGES.c.first_seq).where(
        EDGES.c.machine == edge.machine, EDGES.c.tool == edge.tool, EDGES.c.zeroed
    )
    seqs = connection.scalars(zeroings).all()
    row = table.c
    conditions = [
        row.machine == edge.machine,
        row.tool == edge.tool,
        row.odometer_s > edge.start_s + SLACK_S,
        row.seq >= max((seq for seq in seqs if seq <= edge.first_seq), default=0),
        row.seq < min((seq for seq in seqs if seq > edge.first_seq), default=2**62),
    ]
    if edge.end_s is not None:
        conditions.append(row.odometer_s <= edge.end_s + SLACK_S)
    return conditions


def placed_inspections() -> Subquery:
    """Inspections, each with the `edge` that was measured.

    That is the one that it was entered on, which settles a reading at a boundary, unless a later
    command has given that stretch of the odometer to another.
    """
    reading, entered, heir = INSPECTIONS.c, EDGES.alias("entered"), EDGES.alias("heir")

    def holds(edge: Any) -> ColumnElement[bool]:
        reaches = or_(edge.end_s.is_(None), reading.odometer_s <= edge.end_s + SLACK_S)
        return reaches & ~edge.undone & (reading.odometer_s >= edge.start_s - SLACK_S)  # type: ignore[no-any-return]

    inherited = (
        select(heir.c.id)
        .where(heir.c.machine == reading.machine, heir.c.tool == reading.tool)
        .where(holds(heir.c), heir.c.seq > reading.seq)
        .order_by(heir.c.first_seq)
        .limit(1)
        .scalar_subquery()
    )
    edge = case((holds(entered.c), entered.c.id), else_=func.coalesce(inherited, ""))
    same = (entered.c.machine == reading.machine) & (entered.c.id == reading.entered_on)
    return select(INSPECTIONS, edge.label("edge")).join(entered, same).subquery()
