"""Edges as lives: how long each cut, how long it could have, and when it was said to be due."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Connection, select

from edgelife.messages import Edge, ToolSettings
from edgelife.tooling.end_of_life import End, came_out_used_up, doubt_about_age, end_of_life
from edgelife_history.catalogue import PlantCatalogue
from edgelife_history.odometer import SLACK_S
from edgelife_history.schema import EDGES, EVENTS, INSPECTIONS, SETTINGS_COLUMNS
from edgelife_history.stories import EDGE_COLUMNS, STANDING

_Key = tuple[str, str]
_edge = EDGES.c


class PastLife(Struct, frozen=True, gc=False):
    machine: str
    edge: Edge
    first_seq: int
    job: str
    """That in which it cut most."""
    type: str
    """The tool's, or else its machine and number."""
    settings: ToolSettings
    cut_s: float
    """Its age when it came out, or when it was last told of."""
    readings: list[tuple[float, float]]
    """The age and the worst flute at each inspection."""
    advised_s: float | None
    """Its age at the first "change now"."""
    used_up: bool
    doubt: str
    """Why it is no life to learn from or to judge by."""
    end: End | None
    """None if nothing says, or if there is a `doubt`."""

    @property
    def life_s(self) -> float | None:
        return (self.end.age_s or None) if self.end else None

    @property
    def count_s(self) -> float:
        """The age at which the tool's count would have changed it; 0 if that is not known."""
        count, parts = self.settings.life_parts, self.edge.parts
        by_parts_s = count * self.cut_s / parts if count and parts else 0
        return self.cut_s and min(filter(None, (self.settings.life_s, by_parts_s)), default=0)


def read_lives(
    connection: Connection, catalogue: PlantCatalogue, *which: ColumnElement[bool]
) -> list[PastLife]:
    """The edges that meet the conditions, without those undone, in the order that they went in."""
    which = (*which, ~_edge.undone)
    readings, advice = _readings(connection, which), _advice(connection, which)

    @cache
    def tool_of(machine: str, tool: str, conditions: str, *stored: Any) -> tuple[str, ToolSettings]:
        then = ToolSettings(
            conditions=json.decode(conditions), **dict(zip(SETTINGS_COLUMNS, stored, strict=True))
        )
        settings = catalogue.settings(machine, tool, then)
        return catalogue.type_name(machine, tool, settings), settings

    query = (
        select(_edge.machine, _edge.first_seq, _edge.job, _edge.age_s, *EDGE_COLUMNS)
        .add_columns(_edge.conditions, *(_edge[name] for name in SETTINGS_COLUMNS))
        .where(*which)
        .order_by(_edge.started_ns, _edge.first_seq, _edge.machine, _edge.end_s.is_(None))
    )
    lives = []
    for machine, first_seq, job, cut_s, *rest in connection.execute(query).all():
        edge = Edge(*rest[: len(EDGE_COLUMNS)])
        kind, settings = tool_of(machine, edge.tool, *rest[len(EDGE_COLUMNS) :])
        measured = list(readings.get((machine, edge.id), {}).items())
        used_up = came_out_used_up(edge.reason, measured, settings.limit_um, cut_s)
        doubt = doubt_about_age(edge, cut_s)
        end = None if doubt else end_of_life(measured, settings.limit_um, cut_s, used_up)
        advised_s = advice.get((machine, edge.id))
        facts = kind, settings, cut_s, measured, advised_s, used_up, doubt, end
        lives.append(PastLife(machine, edge, first_seq, job, *facts))
    return lives


def by_type(lives: Iterable[PastLife]) -> dict[str, list[PastLife]]:
    groups = defaultdict(list)
    for life in lives:
        groups[life.type].append(life)
    return groups


def _readings(
    connection: Connection, which: Iterable[ColumnElement[bool]]
) -> dict[_Key, dict[float, float]]:
    reading = INSPECTIONS.c
    rows = connection.execute(
        select(_edge.machine, _edge.id, reading.odometer_s - _edge.start_s, reading.wear_um)
        .join(INSPECTIONS, (reading.machine == _edge.machine) & (reading.edge == _edge.id))
        .where(*which, STANDING)
        .order_by(reading.odometer_s, reading.seq, reading.time_ns)
    ).all()
    found: dict[_Key, dict[float, float]] = defaultdict(dict)
    for machine, edge, age_s, wear_um in rows:
        found[machine, edge][max(age_s, 0)] = wear_um
    return found


def _advice(connection: Connection, which: Iterable[ColumnElement[bool]]) -> dict[_Key, float]:
    """An alarm was no advice if a correction ended it, or if its cutting was the next edge's."""
    event, notice = EVENTS.c, EVENTS.alias("notice").c
    of_edge = (event.machine == _edge.machine) & (event.edge == _edge.id)
    alarms = select(event.machine, event.edge, event.alarm, event.age_s).join(EDGES, of_edge)
    alarms = alarms.where(*which, event.kind == "change_now")
    taken_back = alarms.where(
        event.action == "cleared",
        notice.kind.in_(["reading", "reading_withdrawn", "tool_edited"]),
        *(notice[name] == event[name] for name in ("machine", "time_ns", "seq")),
    )
    void = {(row.machine, row.alarm) for row in connection.execute(taken_back)}
    in_life = _edge.end_s.is_(None) | (event.age_s <= _edge.age_s + SLACK_S)
    raised = alarms.where(event.action == "raised", in_life).order_by(event.age_s.desc())
    rows = connection.execute(raised).all()
    return {(on, edge): age_s for on, edge, alarm, age_s in rows if (on, alarm) not in void}
