"""What the rul service puts on `estimates`, `status` and `events`."""

from typing import Literal

from edgelife.messages.predictions import Edge
from edgelife.messages.record import Count, Finite, Record, Seconds, Value

RECEIPTS_KEPT = 20

Method = Literal["none", "count", "load", "inspection", "survival", "model"]
AlarmKind = Literal[
    "change_soon", "change_now", "breakage", "edge_changed", "sensor_fault", "machine_silent"
]
"""`edge_changed` is a question: the load fell as it does when an edge is changed unannounced."""
AlarmAction = Literal["raised", "acknowledged", "shelved", "unshelved", "cleared"]
NoticeKind = Literal["new_edge", "undo", "gap", "model_activated", "model_refused"]
AlarmState = Literal["unacknowledged", "acknowledged", "returned", "shelved"]
"""ISA-18.2's states. `returned` is back to normal but unacknowledged; a normal alarm is gone."""


class Interval(Value, frozen=True):
    """The likeliest value, and bounds that hold the truth nine times in ten."""

    likely: Finite
    low: Finite
    high: Finite


class Estimate(Record, frozen=True):
    """How much life one edge had left at `time_ns`. Once issued, it stands."""

    edge: Edge
    age_s: Seconds
    method: Method
    rul_s: Interval | None
    """Cutting time left; None if nothing is known of this tool's life."""
    wear_um: Finite | None = None
    parts: Interval | None = None
    change_in_s: Interval | None = None
    """Clock time from `time_ns` to the change, at the tool's recent share of the day."""
    model: str = ""
    notes: tuple[str, ...] = ()
    """Reasons for caution, in words for an operator."""


class Alarm(Value, frozen=True):
    id: str
    kind: AlarmKind
    tool: str
    """Empty for an alarm about the whole machine."""
    state: AlarmState
    message: str
    raised_ns: Count
    by: str = ""
    """Who last acknowledged or shelved it, at `handled_ns`."""
    handled_ns: Count | None = None
    shelved_until_ns: Count | None = None


class Receipt(Value, frozen=True):
    """A command has been dealt with. With a `refusal`, it did nothing."""

    command_id: str
    refusal: str = ""


class Status(Record, frozen=True):
    """The whole picture of one machine. The one with the highest `seq` replaces all others."""

    activity: Literal["cutting", "idle", "silent"]
    tool: str
    estimates: tuple[Estimate, ...]
    """The latest for each edge in use."""
    alarms: tuple[Alarm, ...]
    receipts: tuple[Receipt, ...]
    """For the latest commands."""


class Event(Record, frozen=True):
    """An alarm changed state, or something is worth noting. It travels as a CloudEvent."""

    id: str
    """Unique for the machine, and the same in every retry and replay of the log."""
    plant: str
    kind: AlarmKind | NoticeKind
    action: Literal[AlarmAction, "noted"]
    message: str
    tool: str = ""
    edge: str = ""
    alarm: str = ""
    by: str = ""
    age_s: Seconds | None = None
    rul_s: Finite | None = None
    rul_low_s: Finite | None = None
    rul_high_s: Finite | None = None
    replay: bool = False
    """It came of recorded data, and must not become a work order."""
