"""What people, controls and hosts ask of the chain. Commands join the log at `windows`."""

import secrets
import time
from typing import Annotated, Literal, Self

from msgspec import Meta

from edgelife.messages.record import Count, Name, Record, Seconds

ChangeReason = Literal["worn", "broken", "chipped", "scheduled", "job_change", "not_given"]
Origin = Literal["person", "control", "signals"]
"""Who says that an edge was changed. A change from the `signals` was inferred."""


class Command(Record, frozen=True):
    """`id` is the sender's choice: sent twice under one id, a command counts once.

    Only a command that comes from a machine's own source is numbered; others have `seq` 0.
    """

    id: Annotated[str, Meta(min_length=1, max_length=200)]
    by: Name

    @classmethod
    def issue(cls, machine: str, by: str, command_id: str | None = None, **fields: object) -> Self:
        """The command as of now, under a new id unless one is given."""
        return cls(machine, 0, time.time_ns(), command_id or secrets.token_hex(8), by, **fields)


class NewEdge(Command, frozen=True):
    """A fresh edge went into `tool`. The command's id becomes the edge's."""

    tool: Name
    reason: ChangeReason
    """Why the one before it came out."""
    at_ns: Count | None = None
    """When, if that was earlier than this command; at most 24 hours earlier."""
    origin: Origin = "person"
    replaces: str = ""
    """The edge that the sender saw in use, if any was shown."""


class Undo(Command, frozen=True):
    """The last new edge of `tool` was declared by mistake."""

    tool: Name
    edge: str = ""
    """The edge that never went in. If another has followed it, the undo is refused."""


class GiveReason(Command, frozen=True):
    """Says afterwards why an edge came out."""

    tool: Name
    edge: str
    reason: ChangeReason


class LifeCounter(Command, frozen=True):
    """What the control's own life counter says of the edge in `tool`."""

    tool: Name
    unit: Literal["parts", "s"]
    used: Seconds | None
    limit: Seconds | None = None


class Inspection(Command, frozen=True):
    """Flank wear, as measured on each flute."""

    tool: Name
    flutes_um: Annotated[
        tuple[Annotated[float, Meta(ge=0, le=1e6)], ...], Meta(min_length=1, max_length=64)
    ]
    at_ns: Count | None = None
    """When the edge was in that state, if that was earlier than this command."""
    removed: bool = False
    """The edge measured is the one that had last been taken out by then."""
    edge: str = ""
    """The edge that the sender was shown, if any."""
    corrects: str = ""
    """The id of a reading whose place this one takes."""


class Withdraw(Command, frozen=True):
    """A reading was entered by mistake."""

    tool: Name
    reading: str


class Relearn(Command, frozen=True):
    """The tool's signature in the present job is to be learned again."""

    tool: Name


class Acknowledge(Command, frozen=True):
    alarm: Annotated[str, Meta(max_length=300)]


class Shelve(Command, frozen=True):
    alarm: Annotated[str, Meta(max_length=300)]
    for_s: Seconds


class Unshelve(Command, frozen=True):
    alarm: Annotated[str, Meta(max_length=300)]


class MarkFalse(Command, frozen=True):
    """Someone has looked, and the alarm was wrong. It ends, and is recorded as false."""

    alarm: Annotated[str, Meta(max_length=300)]


class Activate(Command, frozen=True):
    """The inference host has checked `version` of a model; it failed if there is a `refusal`."""

    model: Name
    version: Name
    refusal: str = ""


EdgeCommand = NewEdge | Undo | GiveReason | LifeCounter | Inspection | Withdraw
AlarmCommand = Acknowledge | Shelve | Unshelve | MarkFalse
AnyCommand = EdgeCommand | AlarmCommand | Relearn | Activate
