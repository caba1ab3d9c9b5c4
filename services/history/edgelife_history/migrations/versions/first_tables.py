"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, LargeBinary, Text

revision = "1"
down_revision = None

_ON_ODOMETER = {"machine": Text, "tool": Text, "odometer_s": Double, "seq": BigInteger}
_IN_LOG = {"seq": BigInteger, "time_ns": BigInteger}
_BY_ID = {"machine": Text, "id": Text}


def upgrade() -> None:
    window = {"length_s": Double, "cut_s": Double, "steady": Boolean, "model": Text}
    observed: dict[str, dict[str, Any]] = {
        "windows": window | {"layout": BigInteger, "data": LargeBinary},
        "passes": {"record": LargeBinary},
        "estimates": {"record": LargeBinary},
    }
    for name, columns in observed.items():
        _create(name, _ON_ODOMETER, {"time_ns": BigInteger} | columns)
        op.create_index(f"{name}_by_time", name, ["time_ns"])
    _create("layouts", {"id": BigInteger}, {"layout": LargeBinary})
    _create("positions", {"name": Text}, {"position": BigInteger})

    edge = {"tool": Text, "start_s": Double, "started_ns": BigInteger, "known_age": Boolean}
    standing = {"undone": Boolean, "first_seq": BigInteger, "seq": BigInteger, "zeroed": Boolean}
    _create("edges", _BY_ID, edge | standing, end_s=Double, ended_ns=BigInteger, reason=Text)
    op.create_index("edges_by_tool", "edges", ["machine", "tool", "first_seq"])

    place = {"tool": Text, "odometer_s": Double, "entered_on": Text}
    reading = {"wear_um": Double, "flutes_um": JSON, "person": Text}
    _create("inspections", _BY_ID, _IN_LOG | place | reading)
    op.create_index("inspections_by_tool", "inspections", ["machine", "tool", "odometer_s"])

    texts = dict.fromkeys(["kind", "action", "tool", "edge", "person", "message"], Text)
    event = texts | {"replay": Boolean, "cloud_event": LargeBinary}
    _create("events", _BY_ID, _IN_LOG | event, age_s=Double)
    op.create_index("events_by_time", "events", ["time_ns"])
    op.create_index("events_by_machine", "events", ["machine", "time_ns"])
    op.create_index("events_by_kind", "events", ["kind", "action", "machine", "edge", "age_s"])

    counts = dict.fromkeys(["seq", "queued_ns", "attempts"], BigInteger)
    _create(
        "deliveries",
        dict.fromkeys(["webhook", "machine", "event"], Text),
        counts | {"alarm": Text, "error": Text},
        due_ns=BigInteger,
        delivered_ns=BigInteger,
    )
    op.create_index("deliveries_by_due", "deliveries", ["webhook", "due_ns"])
    op.create_index("deliveries_by_alarm", "deliveries", ["webhook", "machine", "alarm", "seq"])


def _create(table: str, key: dict[str, Any], required: dict[str, Any], **optional: Any) -> None:
    op.create_table(
        table,
        *(
            Column(
                name, kind, primary_key=name in key, nullable=name in optional, autoincrement=False
            )
            for name, kind in (key | required | optional).items()
        ),
    )
