"""How a source numbers its records, so that a reader can drop repeats without any clock.

Each time a source starts it draws a random series, and counts its records within that. A computer
that was wiped, restored or replaced therefore never uses a number twice.
"""

import secrets

from msgspec import Struct

_COUNT_BITS = 32
_FIRST_SERIES = 2**20
"""Numbers below this series' are all of series 0. Release 0.1.0 used those."""
_SERIES_REMEMBERED = 100


def new_series() -> int:
    """The number before a new series' first."""
    return (_FIRST_SERIES + secrets.randbelow(2**30 - _FIRST_SERIES)) << _COUNT_BITS


def series_of(seq: int) -> int:
    series = seq >> _COUNT_BITS
    return series if series >= _FIRST_SERIES else 0


def is_used_up(seq: int) -> bool:
    """Half of a series is kept for the features stage, which may give more records than it gets."""
    return seq % (1 << _COUNT_BITS) >= 1 << (_COUNT_BITS - 1)


class Seen(Struct, array_like=True):
    """The highest number of each recent series."""

    highest: dict[int, int] = {}

    def has(self, seq: int) -> bool:
        return seq <= self.highest.get(series_of(seq), -1)

    def is_new(self, seq: int) -> bool:
        """True the first time that it is given a number above all others of its series."""
        series, highest = series_of(seq), self.highest
        if seq <= highest.get(series, -1):
            return False
        highest.pop(series, None)  # so that the series stay in the order of their last use
        highest[series] = seq
        if len(highest) > _SERIES_REMEMBERED:
            del highest[next(iter(highest))]
        return True
