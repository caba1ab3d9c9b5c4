"""Edges as a table of lives: how long each cut, and how long it could have."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, func, select

from edgelife.plant import Machine, Plant, Tool
from edgelife_history.joins import placed_inspections
from edgelife_history.schema import EDGES, EVENTS

USED_UP = ("worn", "chipped", "broken")
"""The reasons that say an edge could cut no more. Worn edges break more often than fresh ones, so
to take a breakage for a life cut short by chance would make lives seem longer than they are."""

NEAR_LIMIT = 0.75
"""From this share of the limit on, a reading tells closely when the limit is reached."""

_NEARLY = 0.9
_PROJECTABLE = 0.5
_EDGE = ["machine", "id"]
_TOOL = ["machine", "tool"]
_NO_MACHINE = Machine.model_validate({})
_TYPES = {
    **dict.fromkeys(["machine", "id", "tool", "reason"], pl.String),
    **dict.fromkeys(["start_s", "end_s", "advised_s", "odometer_s", "wear_um"], pl.Float64),
    **dict.fromkeys(["started_ns", "ended_ns", "first_seq"], pl.Int64),
    "known_age": pl.Boolean,
}


class StoredLife(Struct):
    """A row of `read_lives`, for code that takes one life at a time."""

    machine: str
    id: str
    tool: str
    start_s: float
    end_s: float | None
    first_seq: int
    known_age: bool
    limit_um: float | None
    cut_s: float | None
    ages_s: list[float] | None
    wears_um: list[float] | None
    used_up: bool


def settings_of(plant: Plant, machine: str, tool: str) -> Tool:
    """The history outlasts machines and tools that the plant file once had."""
    return plant.machines.get(machine, _NO_MACHINE).tool(tool)


def read_lives(connection: Connection, plant: Plant, *which: ColumnElement[bool]) -> pl.DataFrame:
    """A row for each edge that meets the conditions, with the columns of `EDGES` and these:

    `type`       the tool's, or else its machine and number
    `cut_s`      its age when it came out; null while it is in use
    `ages_s`     when it was inspected, in order, with the worst flute of each in `wears_um`
    `used_up`    it could cut no more when it came out
    `life_s`     the age at which it was, or would have been, used up; null if nothing says
    `advised_s`  its age at the first "change now"; null if there was none
    """
    which = (*which, ~EDGES.c.undone)
    edge = EDGES.c
    advised_s = select(func.min(EVENTS.c.age_s)).where(
        (EVENTS.c.kind == "change_now") & (EVENTS.c.action == "raised"),
        (EVENTS.c.machine == edge.machine) & (EVENTS.c.edge == edge.id),
    )
    columns = [column for column in edge if column.name in _TYPES]
    query = select(*columns, advised_s.scalar_subquery().label("advised_s")).where(*which)
    edges = _frame(connection, query)

    placed = placed_inspections()
    readings = _frame(
        connection,
        select(edge.machine, edge.id, edge.start_s, placed.c.odometer_s, placed.c.wear_um)
        .join(placed, (placed.c.machine == edge.machine) & (placed.c.edge == edge.id))
        .where(*which)
        .order_by(placed.c.odometer_s, placed.c.seq),
    )
    by_edge = (
        readings.with_columns(ages_s=(pl.col("odometer_s") - pl.col("start_s")).clip(0))
        # Of two readings at one age, the later corrects the earlier.
        .unique([*_EDGE, "ages_s"], keep="last", maintain_order=True)
        .group_by(_EDGE)
        .agg("ages_s", wears_um="wear_um")
    )
    lives = edges.join(_tools(plant, edges), _TOOL).join(by_edge, _EDGE, how="left")
    return _judged(lives.with_columns(cut_s=pl.col("end_s") - pl.col("start_s")))


def _frame(connection: Connection, query: Select[*tuple[Any, ...]]) -> pl.DataFrame:
    rows = connection.execute(query).all()
    schema: Mapping[str, Any] = {name: _TYPES[name] for name in query.selected_columns.keys()}  # noqa: SIM118
    return pl.DataFrame(list(map(tuple, rows)), schema, orient="row")


def _tools(plant: Plant, edges: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for machine, name in edges.select(_TOOL).unique().iter_rows():
        tool = settings_of(plant, machine, name)
        rows.append((machine, name, tool.type or f"{machine} {name.split('/')[0]}", tool.limit_um))
    schema = {**dict.fromkeys([*_TOOL, "type"], pl.String), "limit_um": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _judged(lives: pl.DataFrame) -> pl.DataFrame:
    cut_s, limit_um, age_s, wear_um = map(pl.col, ("cut_s", "limit_um", "ages_s", "wears_um"))
    before_s, before_um = (each.shift(fill_value=0).over(_EDGE) for each in (age_s, wear_um))
    crossings = (
        lives.filter(age_s.is_not_null())
        .select(*_EDGE, limit_um, age_s, wear_um)
        .explode("ages_s", "wears_um")
        .with_columns(
            crossed_s=before_s + (age_s - before_s) * (limit_um - before_um) / (wear_um - before_um)
        )
        .filter(wear_um >= limit_um)
        .unique(_EDGE, keep="first")
        .select(*_EDGE, "crossed_s")
    )
    last_s, last_share = age_s.list.last(), wear_um.list.last() / limit_um
    # The microscope outranks the button that was pressed.
    had_life_left = (last_s >= _NEARLY * cut_s) & (last_share < _NEARLY)
    not_worn_after_all = ((pl.col("reason") == "worn") & had_life_left).fill_null(False)
    used_up = pl.col("reason").is_in(USED_UP).fill_null(False) & ~not_worn_after_all
    projected_s = last_s / last_share
    life_s = pl.coalesce(
        "crossed_s",
        pl.when((last_share >= NEAR_LIMIT) & (projected_s < cut_s)).then(projected_s),
        pl.when(used_up).then(cut_s),
        pl.when(last_share >= _PROJECTABLE).then(pl.max_horizontal(cut_s, projected_s)),
    )
    return lives.join(crossings, _EDGE, how="left").with_columns(
        used_up=used_up, life_s=pl.when("known_age").then(life_s)
    )
