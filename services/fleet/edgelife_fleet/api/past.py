"""Lives, curves and events, from the history service's database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Self, TypeVar

from fastapi import APIRouter, HTTPException, Request
from msgspec.structs import asdict

from edgelife import messages as m
from edgelife.archive import Archive
from edgelife.errors import OutageError
from edgelife_fleet.api.lookup import Limit, NamedMachine, Text, View, find_machine
from edgelife_fleet.api.replies import Figures, Reply, moment

ARCHIVE_WAIT_S = 10

router = APIRouter(tags=["History"])

# Threads of their own, so that a database that hangs holds up nothing else.
_readers = ThreadPoolExecutor(4, "archive")

Answer = TypeVar("Answer")


class Life(Reply):
    id: str
    tool: str
    started: datetime
    known_age: bool
    ended: datetime | None
    """None for the edge in use, like `life_s` and `reason`."""
    life_s: float | None
    reason: m.ChangeReason | None

    @classmethod
    def of(cls, edge: m.Edge) -> Self:
        return cls(
            **asdict(edge),
            started=moment(edge.started_ns),
            ended=moment(edge.ended_ns) if edge.ended_ns else None,
            life_s=None if edge.end_s is None else edge.end_s - edge.start_s,
        )


class Inspection(Reply):
    time: datetime
    age_s: float
    flutes_um: list[float]
    by: str


class Curve(Reply):
    life: Life
    limit_um: float | None
    estimates: list[Figures]
    """As they were issued, in order."""
    inspections: list[Inspection]


class Event(Reply):
    id: str
    time: datetime
    machine: str
    tool: str
    edge: str
    kind: m.AlarmKind | m.NoticeKind
    action: str
    message: str
    by: str
    replay: bool


@router.get("/machines/{machine}/lives")
async def lives(request: Request, found: NamedMachine, tool: Text, limit: Limit = 20) -> list[Life]:
    """A tool's latest edges, newest first."""
    name = found.settings.tool_name(tool)
    edges = await _read(request, lambda archive: archive.edges(found.name, name, limit))
    return [Life.of(edge) for edge in edges]


@router.get("/machines/{machine}/curve")
async def curve(request: Request, found: NamedMachine, edge: Text, limit: Limit = 300) -> Curve:
    """One edge's estimates, thinned evenly to `limit`, and its inspections."""

    def read(archive: Archive) -> Curve:
        life = archive.edge(found.name, edge)
        if life is None:
            raise HTTPException(404, f"history has no edge {edge!r} on {found.name}")
        estimates = archive.curve(found.name, edge, limit)
        readings = archive.readings(found.name, edge)
        return Curve(
            life=Life.of(life),
            limit_um=found.settings.tool(life.tool).limit_um,
            estimates=[Figures.model_validate(each) for each in estimates],
            inspections=[Inspection(**asdict(r), time=moment(r.time_ns)) for r in readings],
        )

    return await _read(request, read)


@router.get("/events")
async def events(
    request: Request, view: View, machine: str | None = None, limit: Limit = 100
) -> list[Event]:
    """Alarms' changes of state, new edges, gaps and model changes, newest first."""
    name = (await find_machine(view, machine)).name if machine else None
    found = await _read(request, lambda archive: archive.events(name, limit))
    return [Event(**asdict(event), time=moment(event.time_ns)) for event in found]


async def _read(request: Request, query: Callable[[Archive], Answer]) -> Answer:
    answer = asyncio.wrap_future(_readers.submit(query, request.app.state.archive))
    try:
        return await asyncio.wait_for(answer, ARCHIVE_WAIT_S)
    except (OutageError, TimeoutError) as error:
        raise HTTPException(503, "the history database is not answering") from error
