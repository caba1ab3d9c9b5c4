"""Which edge needs a person first."""

import heapq
import math
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, get_args

from msgspec import Struct

from edgelife.messages import Alarm, AlarmKind, AlarmState, Estimate, Status

Condition = Literal["breakage", "change_now", "change_soon", "check", "good", "unknown"]
"""Most urgent first. `check` is a doubt about a sensor, the machine or the edge's identity."""

_RANK = {condition: rank for rank, condition in enumerate(get_args(Condition))}
_CONDITIONS: dict[AlarmKind, Condition] = {
    "breakage": "breakage",
    "change_now": "change_now",
    "change_soon": "change_soon",
}
_STATE_RANK: dict[AlarmState, int] = {
    "unacknowledged": 0,
    "returned": 1,
    "acknowledged": 2,
    "shelved": 3,
}


class Standing(Struct, frozen=True, gc=False):
    """An edge's place in the queue."""

    machine: str
    estimate: Estimate
    condition: Condition
    rank: int
    left_s: float
    """The cautious bound, in clock time where that is known."""


def alarm_condition(alarm: Alarm) -> Condition:
    return _CONDITIONS.get(alarm.kind, "check")


def alarm_order(alarm: Alarm) -> tuple[int, int, int]:
    """Oldest first among equals, so that a new alarm does not move a button under a finger."""
    return _STATE_RANK[alarm.state], _RANK[alarm_condition(alarm)], alarm.raised_ns


def standings(status: Status) -> list[Standing]:
    """Each edge under its worst alarm. Acknowledging or shelving does not make an edge good."""
    worst: dict[str, Condition] = {}
    for alarm in sorted(status.alarms, key=lambda alarm: _RANK[alarm_condition(alarm)]):
        if alarm.state != "returned":
            worst.setdefault(alarm.tool, alarm_condition(alarm))
    of_all = worst.get("")

    def standing(estimate: Estimate) -> Standing:
        unalarmed: Condition = "good" if estimate.rul_s else "unknown"
        condition = worst.get(estimate.edge.tool) or of_all or unalarmed
        # Only wear alarms jump the queue: a doubt wears no edge faster.
        rank = min(_RANK[condition], _RANK["check"])
        left = estimate.change_in_s or estimate.rul_s
        return Standing(status.machine, estimate, condition, rank, left.low if left else math.inf)

    return [standing(each) for each in status.estimates]


def most_urgent(edges: Iterable[Standing], most: int) -> list[Standing]:
    return heapq.nsmallest(most, edges, key=attrgetter("rank", "left_s"))
