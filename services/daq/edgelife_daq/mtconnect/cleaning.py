"""A control's tool number and part counter, without their habits."""

import re

from edgelife.messages import SECOND_NS

MAX_PARTS_AT_ONCE = 100
_SISTER_LAG_NS = SECOND_NS


class ToolInUse:
    """A number goes blank while the turret moves, and its asset comes a moment before or after."""

    def __init__(self) -> None:
        self._number: str | None = None
        self._asset: str | None = None
        self._half_changed_ns: int | None = None

    def update(self, number: str | None, asset: str | None, now_ns: int) -> str | None:
        """None stands for UNAVAILABLE, in and out."""
        if number is None:
            self._number = self._asset = self._half_changed_ns = None
        elif number.strip("0"):
            new_number, new_asset = number != self._number, bool(asset) and asset != self._asset
            if not (new_number or new_asset):
                self._half_changed_ns = None
            elif (new_number and new_asset) or asset is None or self._has_waited(now_ns):
                self._number, self._asset, self._half_changed_ns = number, asset, None
        if self._number and self._asset and not _restates(self._asset, self._number):
            return f"{self._number}/{self._asset}"
        return self._number

    def _has_waited(self, now_ns: int) -> bool:
        if self._half_changed_ns is None:
            self._half_changed_ns = now_ns
        return self._number is None or now_ns - self._half_changed_ns >= _SISTER_LAG_NS


def _restates(asset: str, number: str) -> bool:
    """Some controls make an asset of their serial and the number. It tells no sisters apart."""
    return re.fullmatch(rf"(.*\.)?0*{re.escape(number)}", asset) is not None


class PartCounter:
    """Rises by the parts made, though the control's counter is reset, or jumps and comes back."""

    def __init__(self) -> None:
        self._parts = 0
        self._last: int | None = None
        self._before_jump: int | None = None

    def update(self, reading: float | None) -> int | None:
        if reading is None or not 0 <= reading < 2**53:
            return None
        count = int(reading)
        if self._last is None:
            self._parts = count  # so that a restart of this service seldom shows
        elif count != self._last:
            self._parts += self._made(count, self._last)
        self._last = count
        return self._parts

    def _made(self, count: int, last: int) -> int:
        # A step of one is a part, even where it could also be the return from a jump.
        origins = [last] if count == last + 1 else [self._before_jump, last]
        for origin in origins:
            if origin is not None and 0 <= count - origin <= MAX_PARTS_AT_ONCE:
                self._before_jump = None
                return count - origin
        if self._before_jump is None:
            self._before_jump = last
        return 0
