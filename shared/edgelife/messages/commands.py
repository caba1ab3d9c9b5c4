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

    Another command under the id of one that was taken is refused.

    Only a command that comes from a machine's own source is numbered; others have `seq` 0.
    """

    id: Annotated[str, Meta(min_length=1, max_length=200)]
    by: Name

    @classmethod
    def issue(cls, machine: str, by: str, command_id: str | None = None, **fields: object) -> Self:
        """The command as of now, under a new id unless one is given."""
        return cls(machine, 0, time.time_ns(), command_id or secrets.token_hex(8), by, **fields)


class NewEdge(Command, frozen=True, tag="NewEdge"):
    """A fresh edge went into `tool`. The command's id becomes the edge's."""

    tool: Name
    reason: ChangeReason
    """Why the one before it came out."""
    at_ns: Count | None = None
    """When, if that was earlier than this command; at most 24 hours earlier."""
    origin: Origin = "person"
    replaces: str = ""
    """The edge that the sender saw in use, if any was shown."""
    ago: bool = False
    """`at_ns` was given as so long ago, and so is as wrong as the sender's clock."""


class Undo(Command, frozen=True, tag="Undo"):
    """The last new edge of `tool` was declared by mistake."""

    tool: Name
    edge: str = ""
    """The edge that never went in. If another has followed it, the undo is refused."""


class GiveReason(Command, frozen=True, tag="GiveReason"):
    """Says afterwards why an edge came out."""

    tool: Name
    edge: str
    """Empty for the last that came out."""
    reason: ChangeReason


class LifeCounter(Command, frozen=True, tag="LifeCounter"):
    """What the control's own life counter says of the edge in `tool`."""

    tool: Name
    unit: Literal["parts", "s"]
    used: Seconds | None
    limit: Seconds | None = None


class Inspection(Command, frozen=True, tag="Inspection"):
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
    """The edge measured, if the sender was shown one. An `at_ns` outside its life is refused."""
    corrects: str = ""
    """The id of a reading that this one replaces: on its edge and at its age, unless given."""
    ago: bool = False
    """As for a new edge."""


class Withdraw(Command, frozen=True, tag="Withdraw"):
    """A reading was entered by mistake."""

    tool: Name
    reading: str


class Relearn(Command, frozen=True, tag="Relearn"):
    """The tool's signature in the present job is to be learned again."""

    tool: Name


class EditTool(Command, frozen=True, tag="EditTool"):
    """Adds a tool to the catalogue, or changes the named fields of its `ToolSettings`."""

    tool: Name
    changes: Annotated[dict[Name, int | float | Name | None], Meta(max_length=32)]
    """None takes a setting away."""
    job: Name = ""
    """Given a job, the changes are to the tool's `JobLife` in it."""


class NameJob(Command, frozen=True, tag="NameJob"):
    """The machine is now set up for `job`. An empty name leaves it to the program again."""

    job: Name
    program: Name = ""
    """Given a program, this says only that the program belongs to `job`, whenever it runs."""


class Mount(Command, frozen=True, tag="Mount"):
    """`station` holds `tool` in `job`. The tool that it held is parked, and keeps its age."""

    station: Name
    tool: Name
    """Such as "drill-8", which is then known as "T4/drill-8". Empty for the station's own."""
    job: Name = ""
    """Empty for every job that has no tool of its own in that station."""


class Acknowledge(Command, frozen=True, tag="Acknowledge"):
    alarm: Annotated[str, Meta(max_length=300)]


class Shelve(Command, frozen=True, tag="Shelve"):
    alarm: Annotated[str, Meta(max_length=300)]
    for_s: Seconds


class Unshelve(Command, frozen=True, tag="Unshelve"):
    alarm: Annotated[str, Meta(max_length=300)]


class MarkFalse(Command, frozen=True, tag="MarkFalse"):
    """Someone has looked, and the alarm was wrong. It ends, and is recorded as false."""

    alarm: Annotated[str, Meta(max_length=300)]


class Activate(Command, frozen=True, tag="Activate"):
    """The inference host has checked `version` of a model; it failed if there is a `refusal`."""

    model: Name
    version: Name
    refusal: str = ""


EdgeCommand = NewEdge | Undo | GiveReason | LifeCounter | Inspection | Withdraw
SetupCommand = EditTool | NameJob | Mount
AlarmCommand = Acknowledge | Shelve | Unshelve | MarkFalse
AnyCommand = EdgeCommand | SetupCommand | AlarmCommand | Relearn | Activate
