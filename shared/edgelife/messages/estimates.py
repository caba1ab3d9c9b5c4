"""What the rul service puts on `estimates`, `status` and `events`."""

import math
from typing import Literal, get_args

from edgelife.messages.commands import Command
from edgelife.messages.predictions import Edge
from edgelife.messages.record import Count, Finite, Record, Seconds, Value

RECEIPTS_KEPT = 20

Method = Literal["none", "count", "load", "inspection", "survival", "model"]
AlarmKind = Literal[
    "change_soon",
    "change_now",
    "breakage",
    "edge_changed",
    "not_ageing",
    "sensor_fault",
    "machine_silent",
    "second_daq",
]
"""`edge_changed` is a question: the load fell as it does when an edge is changed unannounced."""
AlarmAction = Literal["raised", "acknowledged", "shelved", "unshelved", "cleared", "marked_false"]
NoticeKind = Literal[
    "new_edge",
    "undo",
    "reason_given",
    "reading",
    "reading_withdrawn",
    "relearn",
    "unmatched",
    "tool_edited",
    "job_named",
    "mounted",
    "gap",
    "model_activated",
    "model_refused",
]
AlarmState = Literal["unacknowledged", "acknowledged", "returned", "shelved"]
"""ISA-18.2's states. `returned` is back to normal but unacknowledged; a normal alarm is gone."""
Condition = Literal["breakage", "change_now", "change_soon", "check", "good", "unknown"]
"""Most urgent first. `check` is a doubt about a sensor, the machine or the edge's identity."""
CONDITIONS: tuple[Condition, ...] = get_args(Condition)

_DOUBT = CONDITIONS.index("check")


class Interval(Value, frozen=True):
    """The likeliest value, and bounds that hold the truth nine times in ten."""

    likely: Finite
    low: Finite
    high: Finite


class Estimate(Record, frozen=True, tag="Estimate"):
    """How much life one edge had left at `time_ns`. Once issued, it stands."""

    edge: Edge
    age_s: Seconds
    method: Method
    rul_s: Interval | None
    """Cutting time left; None if that is unknown, although the `parts` left may be known."""
    wear_um: Finite | None = None
    parts: Interval | None = None
    change_in_s: Interval | None = None
    """Clock time from `time_ns` to the change, at the tool's recent share of the day."""
    model: str = ""
    notes: tuple[str, ...] = ()
    """Reasons for caution, in words for an operator."""
    condition: Condition = "unknown"
    """That of its worst alarm. Whenever it changes, a new estimate is issued."""
    due_in_s: Finite | None = None
    """The bound that the alarms go by, in clock time; in cutting time until the pace is known."""
    used: Finite | None = None
    """The share of its life that is gone, from 0 to 1."""
    job: str = ""
    tool_type: str = ""
    limit_um: Finite | None = None
    learning: bool = False
    parked: bool = False
    fresh_lasts_s: Finite | None = None
    """The clock time that a fresh edge would last, at the present pace."""

    @property
    def urgency(self) -> tuple[bool, int, float]:
        """Sorts edges by which needs a person first. A doubt wears no edge faster."""
        due_in_s = math.inf if self.due_in_s is None else self.due_in_s
        return self.parked, min(CONDITIONS.index(self.condition), _DOUBT), due_in_s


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

    @property
    def condition(self) -> Condition:
        return self.kind if self.kind in ("breakage", "change_now", "change_soon") else "check"


class Receipt(Value, frozen=True):
    """A command has been dealt with. With a `refusal`, it did nothing."""

    command_id: str
    refusal: str = ""
    sent_ns: Count = 0
    """The command's `time_ns`, which tells one sending of an id from another."""
    note: str = ""
    """For the sender, if it was taken otherwise than they may expect."""


class Status(Record, frozen=True, tag="Status"):
    """The whole picture of one machine. The one with the highest `seq` replaces all others."""

    activity: Literal["cutting", "idle", "silent"]
    tool: str
    estimates: tuple[Estimate, ...]
    """The latest for each edge in use."""
    alarms: tuple[Alarm, ...]
    receipts: tuple[Receipt, ...]
    """For the latest commands."""
    job: str = ""

    def receipt(self, command: Command) -> Receipt | None:
        """The answer to this very sending of the command, once there is one."""
        sending = command.id, command.time_ns
        return next((r for r in self.receipts[::-1] if (r.command_id, r.sent_ns) == sending), None)


class Event(Record, frozen=True, tag="Event"):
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
