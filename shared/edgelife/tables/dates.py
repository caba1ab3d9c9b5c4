"""Dates and times as people spell them, with no guess at what 01/02/2024 means."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, tzinfo

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE = re.compile(r"(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})[t, ]*(.*)")
_CLOCK = re.compile(r"(\d{1,2})(:[\d:.,]+) ?([ap]m)? ?(z|utc|[-+][\d:]+)?")


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What a column's own dates prove about their order; None if nothing, or both."""
    proofs = set()
    for cell in cells:
        if found := re.match(r"(\d{1,2})[-/](\d{1,2})[-/]", cell):
            first, second = int(found[1]), int(found[2])
            if max(first, second) > len(_MONTHS):
                proofs.add(first > second)
    return proofs.pop() if len(proofs) == 1 else None


def parse_time(cell: str, zone: tzinfo, day_first: bool | None) -> datetime:
    """A time with no offset of its own is in `zone`. Raises `ValueError` with the reason."""
    found = _DATE.fullmatch(cell.lower())
    if not found:
        raise ValueError("is not a date")
    year, month, day = _year_month_day(found[1], found[2], found[3], found[4], day_first)
    try:
        moment = datetime.combine(date(int(year), _month(month), int(day)), _clock(found[5]))
    except ValueError:
        raise ValueError("is not a date") from None
    if moment.tzinfo:
        return moment
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"falls in a change of the clocks in {zone}, so it needs its offset")
    return moment


def _year_month_day(
    first: str, mark: str, second: str, third: str, day_first: bool | None
) -> tuple[str, str, str]:
    if len(first) == 4 and first.isdigit():
        return first, second, third
    if len(third) != 4:
        raise ValueError("lacks a year of four digits")
    if first.isalpha():
        return third, first, second
    if second.isalpha() or mark == "." or day_first or int(first) == int(second):
        return third, second, first
    if day_first is None:
        raise ValueError("could have its day or its month first")
    return third, first, second


def _month(month: str) -> int:
    return int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1


def _clock(text: str) -> time:
    if not text:
        return time()
    found = _CLOCK.fullmatch(text)
    if not found:
        raise ValueError(text)
    hour, rest, half, offset = found.groups("")
    hours = int(hour)
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    return time.fromisoformat(f"{hours:02}{rest}{'Z' if offset.isalpha() else offset}")
