"""The bodies of commands, checked before anything is sent."""

import time
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from edgelife import messages as m
from edgelife.units import plausible_wear_um
from edgelife_fleet.api.times import EPOCH, moment

_CLOCK_SKEW = timedelta(minutes=1)


def _in_the_past(at: datetime) -> datetime:
    if not EPOCH < at < moment(time.time_ns()) + _CLOCK_SKEW:
        raise ValueError("this must be a time in the past")
    return at


PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=PRINTABLE)]
Id = Annotated[str, Field(min_length=1, max_length=200, pattern=PRINTABLE)]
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


class OfTool(Order):
    tool: Name


class NewEdge(OfTool):
    reason: m.ChangeReason
    """Why the edge before it came out."""
    at: Past | None = None
    """When, if that was earlier; at most 24 hours ago."""
    replaces: Id | None = None
    """The edge that you saw in use. If it has since been changed, no second change is made."""


class Undo(OfTool):
    edge: Id | None = None
    """The edge that never went in. If another has followed it, the undo is refused."""


class Reason(OfTool):
    edge: Id
    reason: m.ChangeReason


class Measurement(OfTool):
    flutes_um: list[WearUm] = Field(min_length=1, max_length=64)
    at: Past | None = None
    """When the edge was in that state, if that was earlier."""
    removed: bool = False
    """The edge measured is the one that was last taken out."""
    edge: Id | None = None
    """The edge measured."""
    corrects: Id | None = None
    """A reading whose place this one takes."""


class Withdrawal(OfTool):
    reading: Id


class OfAlarm(Order):
    alarm: AlarmId


class Shelve(OfAlarm):
    for_s: float = Field(gt=0, le=1e9)
    """At most 24 hours."""
