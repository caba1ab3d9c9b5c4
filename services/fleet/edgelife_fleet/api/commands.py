"""What operators tell the chain. Each command goes into the log, and its receipt is awaited."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from edgelife import messages as m
from edgelife.errors import OutageError
from edgelife.units import plausible_wear_um
from edgelife_fleet.api.access import Operator
from edgelife_fleet.api.lookup import NamedMachine, Text, View
from edgelife_fleet.api.replies import EPOCH, Refusal, Reply, moment

SEND_WAIT_S = 10
RECEIPT_WAIT_S = 4
_CLOCK_SKEW = timedelta(minutes=1)

Send = Callable[[m.AnyCommand], Awaitable[None]]


def _in_the_past(at: datetime) -> datetime:
    if not EPOCH < at < moment(time.time_ns()) + _CLOCK_SKEW:
        raise ValueError("this must be a time in the past")
    return at


_PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=_PRINTABLE)]
AlarmId = Annotated[str, Field(min_length=1, max_length=300)]
Past = Annotated[AwareDatetime, AfterValidator(_in_the_past)]
WearUm = Annotated[float, Field(ge=0, strict=True), AfterValidator(plausible_wear_um)]


class Order(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    id: Name | None = None
    """Your own, unique for the machine. Sent twice under one id, a command counts once."""
    by: Name | None = None
    """The person. Required on a board without tokens; otherwise kept beside the token's name."""


class NewEdge(Order):
    tool: Name
    reason: m.ChangeReason
    """Why the edge before it came out."""
    at: Past | None = None
    """When, if that was earlier; at most 24 hours ago."""


class Undo(Order):
    tool: Name


class Measurement(Order):
    tool: Name
    flutes_um: list[WearUm] = Field(min_length=1, max_length=64)
    at: Past | None = None
    """When the edge was in that state, if that was earlier."""
    removed: bool = False
    """The edge measured is the one that was last taken out."""


class Acknowledge(Order):
    alarm: AlarmId


class Shelve(Order):
    alarm: AlarmId
    for_s: float = Field(gt=0, le=1e9)
    """At most 24 hours."""


class Receipt(Reply):
    id: str
    state: Literal["done", "pending"]


@dataclass
class Dispatch:
    """Sends one request's command."""

    request: Request
    response: Response
    operator: Operator
    view: View
    machine: NamedMachine

    async def __call__(self, kind: type[m.AnyCommand], order: Order, **fields: Any) -> Receipt:
        command = kind.issue(self.machine.name, self._signature(order), order.id, **fields)
        send: Send = self.request.app.state.send
        try:
            await asyncio.wait_for(send(command), SEND_WAIT_S)
        except (OutageError, TimeoutError) as error:
            cause = f"the log is not answering; send the command again with the id {command.id}"
            raise HTTPException(503, cause) from error
        try:
            arriving = self.view.receipt(command.machine, command.id)
            return _done(await asyncio.wait_for(arriving, RECEIPT_WAIT_S))
        except TimeoutError:
            self.response.status_code = 202
            return Receipt(id=command.id, state="pending")

    def _signature(self, order: Order) -> str:
        token = self.operator.name
        if order.by and token and order.by != token:
            return f"{order.by} ({token})"
        if name := order.by or token:
            return name
        raise HTTPException(422, "by: say who sends the command, since this board has no tokens")


Sender = Annotated[Dispatch, Depends()]

router = APIRouter(
    prefix="/machines/{machine}",
    tags=["Commands"],
    responses={
        202: {"model": Receipt, "description": "In the log, but the chain has not answered yet."},
        409: {"model": Refusal, "description": "The chain refused it, and nothing changed."},
    },
)


@router.post("/new-edge")
async def new_edge(order: NewEdge, send: Sender) -> Receipt:
    """A fresh edge went into the tool. This clears its wear alarms."""
    return await send(m.NewEdge, order, tool=order.tool, reason=order.reason, at_ns=_ns(order.at))


@router.post("/undo")
async def undo(order: Undo, send: Sender) -> Receipt:
    """The tool's last new edge was declared by mistake. The edge before it gets its life back."""
    return await send(m.Undo, order, tool=order.tool)


@router.post("/inspection")
async def inspection(order: Measurement, send: Sender) -> Receipt:
    """Flank wear, as measured on each flute."""
    return await send(
        m.Inspection,
        order,
        tool=order.tool,
        flutes_um=tuple(order.flutes_um),
        at_ns=_ns(order.at),
        removed=order.removed,
    )


@router.post("/acknowledge")
async def acknowledge(order: Acknowledge, send: Sender) -> Receipt:
    """Someone has seen the alarm. This resets no life."""
    return await send(m.Acknowledge, order, alarm=order.alarm)


@router.post("/shelve")
async def shelve(order: Shelve, send: Sender) -> Receipt:
    """Sets the alarm aside for a time, after which it asks again."""
    return await send(m.Shelve, order, alarm=order.alarm, for_s=order.for_s)


@router.get("/receipt")
async def receipt(found: NamedMachine, command: Text) -> Receipt:
    """What became of one of the machine's latest commands."""
    if known := found.receipt(command):
        return _done(known)
    raise HTTPException(404, f"{found.name} has no recent receipt for the command {command!r}")


def _done(receipt: m.Receipt) -> Receipt:
    if receipt.refusal:
        raise HTTPException(409, receipt.refusal)
    return Receipt(id=receipt.command_id, state="done")


def _ns(at: datetime | None) -> int | None:
    """A caller's clock may run a little ahead, but nothing is declared for the future."""
    if at is None:
        return None
    return min((at - EPOCH) // timedelta(microseconds=1) * 1000, time.time_ns())
