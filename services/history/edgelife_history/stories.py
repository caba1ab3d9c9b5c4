"""Keeps each edge and its readings as the latest story tells them."""

from collections.abc import Iterable

from msgspec import json
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from edgelife.messages import Edge, Outcome, Prediction, Reading, Record, Story
from edgelife.units import UNDERCUT_SHARE
from edgelife_history.database import Database, Row
from edgelife_history.odometer import SLACK_S, Stored
from edgelife_history.schema import EDGES, INSPECTIONS, SETTINGS_COLUMNS, as_key

_FIRST_MENTION = ("machine", "id", "first_seq", "zeroed")
_edge, _reading = EDGES.c, INSPECTIONS.c
EDGE_COLUMNS = [_edge["person" if name == "by" else name] for name in Edge.__struct_fields__]


class Stories:
    """What a batch of records tells of edges."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._edges: dict[tuple[str, str], Row] = {}
        self._readings: dict[tuple[str, str], list[Row]] = {}
        self._inherited: list[Row] = []
        for record in records:
            if isinstance(record, Prediction | Outcome):
                self._take(record)

    def write(self, database: Database, connection: Connection) -> None:
        """A story that is older than the stored one changes nothing."""
        database.add(connection, INSPECTIONS, self._inherited)
        if not self._edges:
            return
        insert = database.insert(EDGES)
        told = {each.name: each for each in insert.excluded if each.name not in _FIRST_MENTION}
        newer = insert.excluded.seq > _edge.seq
        upsert = insert.on_conflict_do_update(
            index_elements=["machine", "id"], set_=told, where=newer
        )
        taken = connection.execute(
            upsert.returning(_edge.machine, _edge.id), [*self._edges.values()]
        ).all()
        if not taken:
            return
        edges = [{"of_machine": machine, "of_edge": edge} for machine, edge in taken]
        of_edge = _reading.machine == bindparam("of_machine"), _reading.edge == bindparam("of_edge")
        connection.execute(delete(INSPECTIONS).where(*of_edge, ~_reading.inherited), edges)
        readings = [row for key in taken for row in self._readings.get(tuple(key), ())]
        database.replace(connection, INSPECTIONS, readings)
        connection.execute(_FOLLOW_BOUNDARIES.where(*of_edge), edges)

    def _take(self, record: Prediction | Outcome) -> None:
        tools: set[str] = set()
        for story in record.stories:
            key, edge = (record.machine, story.edge.id), story.edge
            row = _edge_row(record, story, record.seq, follows_another=edge.tool in tools)
            tools.add(edge.tool)
            readings = [_reading_row(record, story, each) for each in story.readings]
            if story.from_version_1:
                self._inherited += readings
            earlier = self._edges.get(key, row)
            if row["seq"] >= earlier["seq"]:
                self._edges[key] = row | {name: earlier[name] for name in _FIRST_MENTION}
                self._readings[as_key(record.machine), as_key(edge.id)] = (
                    [] if story.from_version_1 else readings
                )
        # Release 0.1.0 told of an edge of unknown age only by stamping windows with it.
        if isinstance(record, Prediction) and (record.machine, record.edge.id) not in self._edges:
            bare = Story(record.edge, from_version_1=True)
            row = _edge_row(record, bare, seq=0, follows_another=False)
            self._edges[record.machine, record.edge.id] = row


def as_edge(row: Stored) -> Edge:
    return Edge(*(getattr(row, column.name) for column in EDGE_COLUMNS))


def read_readings(connection: Connection, machine: str, edge: Edge) -> list[Reading]:
    rows = connection.execute(
        select(INSPECTIONS)
        .where(_reading.machine == machine, _reading.edge == edge.id, STANDING)
        .order_by(_reading.odometer_s, _reading.seq, _reading.time_ns)
    )
    return [
        Reading(r.id, r.time_ns, max(r.odometer_s - edge.start_s, 0), tuple(r.flutes_um), r.person)
        for r in rows
    ]


def _edge_row(record: Record, story: Story, seq: int, follows_another: bool) -> Row:
    edge = story.edge
    age_s = story.age_s if edge.end_s is None else edge.end_s - edge.start_s
    stints = [(each.cut_s, each.job) for each in story.other_jobs]
    in_job_s = age_s - sum(cut_s for cut_s, _ in stints)
    return {
        **asdict(edge),
        **{name: getattr(story.settings, name) for name in SETTINGS_COLUMNS},
        "machine": record.machine,
        "person": edge.by,
        "age_s": age_s,
        "job": max([(in_job_s, story.job), *stints])[1],
        "conditions": json.encode(story.settings.conditions).decode(),
        "forgotten": story.forgotten,
        "inherited": story.from_version_1,
        "first_seq": record.seq,
        "seq": seq,
        "zeroed": edge.start_s == 0 and not follows_another,
    }


def _reading_row(record: Record, story: Story, reading: Reading) -> Row:
    return {
        "machine": record.machine,
        "id": reading.id,
        "seq": record.seq,
        "time_ns": reading.time_ns,
        "tool": story.edge.tool,
        "edge": story.edge.id,
        "odometer_s": story.edge.start_s + reading.age_s,
        "wear_um": max(reading.flutes_um),
        "flutes_um": reading.flutes_um,
        "person": reading.by,
        "inherited": story.from_version_1,
    }


_HOLDERS = select(_edge.id).where(
    (_edge.machine == _reading.machine) & (_edge.tool == _reading.tool) & ~_edge.undone,
    _reading.odometer_s >= _edge.start_s - SLACK_S,
    or_(_edge.end_s.is_(None), _reading.odometer_s <= _edge.end_s + SLACK_S),
)
_HEIR = _HOLDERS.where(_edge.seq > _reading.seq).order_by(_edge.first_seq).limit(1)
_FOLLOW_BOUNDARIES = (
    update(INSPECTIONS)
    .where(_reading.inherited, ~_HOLDERS.where(_edge.id == _reading.edge).exists())
    .values(edge=func.coalesce(_HEIR.scalar_subquery(), _reading.edge))
)
"""No story holds the readings of release 0.1.0, so backdating and undo move those here."""

_newer = INSPECTIONS.alias("newer").c
_OVERRULING = select(_newer.id).where(
    (_newer.machine == _reading.machine) & (_newer.edge == _reading.edge) & ~_newer.inherited,
    _newer.odometer_s >= _reading.odometer_s - SLACK_S,
    or_(
        _newer.odometer_s <= _reading.odometer_s + SLACK_S,
        _newer.wear_um < UNDERCUT_SHARE * _reading.wear_um,
    ),
)
STANDING = or_(~_reading.inherited, ~_OVERRULING.exists())
"""Leaves out a reading of release 0.1.0 that a newer one overrules, as a story does for its own."""
