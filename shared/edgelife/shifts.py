"""Days and shifts on the plant's clocks, as instants. A day may have 23 or 25 hours."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo


class Shift(NamedTuple):
    start: datetime
    end: datetime
    clock: time
    """When the plant file says that it starts."""


def instant(day: date, clock: time, zone: ZoneInfo) -> datetime:
    """In UTC, since Python adds and compares the times of one zone as if clocks never changed.

    A time that the clocks show twice is its first showing. One that they skip is an hour later.
    """
    return datetime.combine(day, clock, zone).astimezone(UTC)


def shift_at(moment: datetime, starts: Collection[time], zone: ZoneInfo) -> Shift:
    today = moment.astimezone(zone).date()
    days = [today + timedelta(day) for day in range(-1, 3)]
    changes = sorted({instant(day, clock, zone): clock for clock in starts for day in days}.items())
    return next(
        Shift(start, end, clock) for (start, clock), (end, _) in pairwise(changes) if moment < end
    )


def next_shift(now: datetime, starts: Collection[time], zone: ZoneInfo) -> Shift:
    """The first that has not begun."""
    return shift_at(shift_at(now, starts, zone).end, starts, zone)
