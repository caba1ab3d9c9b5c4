"""Days and shifts on the plant's clocks, as instants. A day may have 23 or 25 hours."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


def instant(day: date, clock: time, zone: ZoneInfo) -> datetime:
    """In UTC, since Python adds and compares the times of one zone as if clocks never changed.

    A time that the clocks show twice is its first showing. One that they skip is an hour later.
    """
    return datetime.combine(day, clock, zone).astimezone(UTC)


def next_shift(now: datetime, starts: Iterable[time], zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The start and end of the first shift that has not begun."""
    today = now.astimezone(zone).date()
    changes = {instant(today + timedelta(day), clock, zone) for clock in starts for day in range(3)}
    start, end, *_ = sorted(change for change in changes if change > now)
    return start, end
