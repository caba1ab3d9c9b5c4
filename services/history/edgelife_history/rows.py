"""Turns records into the rows of each table."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Table

from edgelife import wire
from edgelife.messages import (
    SECOND_NS,
    Edge,
    Estimate,
    Event,
    Inspection,
    Outcome,
    Pass,
    Prediction,
    Record,
    Window,
)
from edgelife_history.joins import SLACK_S
from edgelife_history.schema import EDGES, ESTIMATES, EVENTS, INSPECTIONS, LAYOUTS, PASSES, WINDOWS

Row = dict[str, Any]


class Layout(NamedTuple):
    """What many windows share. Their data is the columns, then the conditions, as float32."""

    columns: str
    conditions: tuple[str, ...]
    clipped: tuple[str, ...]
    program: str


def tabulate(records: Iterable[Record]) -> dict[Table, list[Row]]:
    rows: dict[Table, list[Row]] = defaultdict(list)
    layouts: set[Layout] = set()
    # An edge that stays as it was needs only its first mention.
    mentioned: dict[tuple[str, str], Edge] = {}

    def mention(record: Record, edge: Edge, follows_another: bool = False) -> None:
        if isinstance(record, Outcome) or mentioned.get((record.machine, edge.id)) != edge:
            mentioned[record.machine, edge.id] = edge
            rows[EDGES].append(_edge(record, edge, follows_another))

    for record in records:
        match record:
            case Prediction(observed=observed):
                mention(record, record.edge)
                place = _place(record, record.edge.tool, record.odometer_s)
                if isinstance(observed, Window) and (observed.cut_s or observed.steady):
                    layouts.add(layout := _layout(observed))
                    rows[WINDOWS].append(place | _window(observed, layout, record.model))
                elif isinstance(observed, Pass):
                    rows[PASSES].append(place | {"record": wire.encode(observed)})
            case Estimate(edge=edge):
                # At age 0 it would fall on the boundary, which belongs to the edge before.
                place = _place(record, edge.tool, edge.start_s + max(record.age_s, 2 * SLACK_S))
                rows[ESTIMATES].append(place | {"record": wire.encode(record)})
            case Outcome(command=command, refusal=""):
                for number, edge in enumerate(record.edges):
                    mention(record, edge, follows_another=number > 0)
                if isinstance(command, Inspection) and record.edges:
                    rows[INSPECTIONS].append(_inspection(record, command))
            case Event():
                rows[EVENTS].append(_event(record))
    rows[LAYOUTS] = [{"id": key, "layout": data} for key, data in sorted(map(_stored, layouts))]
    return {table: each for table, each in rows.items() if each}


def _place(record: Record, tool: str, odometer_s: float) -> Row:
    return {
        "machine": record.machine,
        "tool": tool,
        "odometer_s": odometer_s,
        "seq": record.seq,
        "time_ns": record.time_ns,
    }


def _layout(window: Window) -> Layout:
    clipped = tuple(channel for channel, fault in window.faults.items() if fault == "clipped")
    return Layout(window.columns, tuple(window.conditions), clipped, window.program)


@lru_cache(maxsize=4096)
def _stored(layout: Layout) -> tuple[int, bytes]:
    data = msgspec.json.encode(layout)
    return int.from_bytes(sha256(data).digest()[:8], signed=True), data


def _window(window: Window, layout: Layout, model: str) -> Row:
    conditions = window.conditions.values()
    return {
        "length_s": (window.time_ns - window.start_ns) / SECOND_NS,
        "cut_s": window.cut_s,
        "steady": window.steady,
        "model": model,
        "layout": _stored(layout)[0],
        "data": window.data + struct.pack(f"<{len(conditions)}f", *conditions),
    }


def _edge(record: Record, edge: Edge, follows_another: bool) -> Row:
    return msgspec.structs.asdict(edge) | {
        "machine": record.machine,
        "first_seq": record.seq,
        "seq": record.seq,
        "zeroed": edge.start_s == 0 and not follows_another,
    }


def _inspection(outcome: Outcome, inspection: Inspection) -> Row:
    edge = outcome.edges[0]
    return _place(outcome, edge.tool, outcome.odometer_s) | {
        "id": inspection.id,
        "time_ns": inspection.time_ns if inspection.at_ns is None else inspection.at_ns,
        "entered_on": edge.id,
        "wear_um": max(inspection.flutes_um),
        "flutes_um": inspection.flutes_um,
        "person": inspection.by,
    }


def _event(event: Event) -> Row:
    return msgspec.structs.asdict(event) | {"person": event.by, "cloud_event": wire.encode(event)}
