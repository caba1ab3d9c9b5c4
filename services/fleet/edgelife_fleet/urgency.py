"""Which edge needs a person first."""

import heapq
import math
from collections.abc import Iterable
from typing import Literal, get_args

from edgelife.messages import Alarm, AlarmKind, AlarmState, Estimate
from edgelife_fleet.view import MachineView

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


def alarm_condition(alarm: Alarm) -> Condition:
    return _CONDITIONS.get(alarm.kind, "check")


def alarm_order(alarm: Alarm) -> tuple[int, int, int]:
    """Oldest first among equals, so that a new alarm does not move a button under a finger."""
    return _STATE_RANK[alarm.state], _RANK[alarm_condition(alarm)], alarm.raised_ns


def conditions(machine: MachineView) -> list[tuple[Estimate, Condition]]:
    """Each edge under its worst alarm. Acknowledging or shelving does not make an edge good."""
    worst: dict[str, Condition] = {}
    for alarm in sorted(machine.alarms, key=lambda alarm: _RANK[alarm_condition(alarm)]):
        if alarm.state != "returned":
            worst.setdefault(alarm.tool, alarm_condition(alarm))
    of_all = worst.get("")
    return [
        (each, worst.get(each.edge.tool) or of_all or ("good" if each.rul_s else "unknown"))
        for each in machine.estimates
    ]


def most_urgent(
    edges: Iterable[tuple[MachineView, Estimate, Condition]], most: int
) -> list[tuple[MachineView, Estimate, Condition]]:
    return heapq.nsmallest(most, edges, key=_edge_order)


def _edge_order(edge: tuple[MachineView, Estimate, Condition]) -> tuple[int, float]:
    """Wear alarms first; then by the cautious time left, since a doubt wears no edge faster."""
    _, estimate, condition = edge
    left = estimate.change_in_s or estimate.rul_s
    return min(_RANK[condition], _RANK["check"]), left.low if left else math.inf
