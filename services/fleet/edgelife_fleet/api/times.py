"""Between the chain's nanoseconds and the API's times."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

EPOCH = datetime.fromtimestamp(0, UTC)
_YEARS = range(1971, 2101)


def moment(time_ns: int) -> datetime:
    return EPOCH + timedelta(milliseconds=time_ns // 1_000_000)


def nanoseconds(at: datetime, zone: ZoneInfo | None = None) -> int:
    """A time with no zone of its own is on the clocks of `zone`."""
    return (at.replace(tzinfo=at.tzinfo or zone) - EPOCH) // timedelta(microseconds=1) * 1000


def _in_our_years(at: datetime) -> datetime:
    if at.year not in _YEARS:
        raise ValueError(f"the year must be from {_YEARS[0]} to {_YEARS[-1]}")
    return at


PlantTime = Annotated[datetime, AfterValidator(_in_our_years)]
