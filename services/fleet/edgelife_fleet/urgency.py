"""Which edge, and which alarm, needs a person first."""

import heapq
from collections.abc import Iterable
from operator import attrgetter

from edgelife.messages import Alarm, AlarmState, Estimate
from edgelife.messages.estimates import CONDITIONS

_STATE_RANK: dict[AlarmState, int] = {
    "unacknowledged": 0,
    "returned": 1,
    "acknowledged": 2,
    "shelved": 3,
}


def alarm_order(alarm: Alarm) -> tuple[int, int, int]:
    """Oldest first among equals, so that a new alarm does not move a button under a finger."""
    return _STATE_RANK[alarm.state], CONDITIONS.index(alarm.condition), alarm.raised_ns


def most_urgent(edges: Iterable[Estimate], most: int) -> list[Estimate]:
    return heapq.nsmallest(most, edges, key=attrgetter("urgency"))
