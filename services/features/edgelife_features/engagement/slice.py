"""About 50 ms of one channel, and what can be said of a few such slices in a row."""

from collections.abc import Sequence
from math import hypot

from msgspec import Struct

_PLATEAU_S = 0.2


class Slice(Struct, array_like=True, gc=False):
    mean: float
    spread: float
    """The standard deviation."""
    step_s: float
    gate: int
    speed_rpm: int
    """0 if it is not known."""
    rise: float = 0.0
    """Above idle, in units of the least rise that is plainly not noise."""
    load: float = 0.0
    """Above idle, in the channel's unit."""
    doubt: float = 0.0
    """How much further a lagging drive's level may yet move, with the sign of that."""

    @property
    def size(self) -> float:
        return hypot(self.mean, self.spread)


def average(slices: Sequence[Slice]) -> Slice:
    mean = spread = rise = doubt = 0.0
    for each in slices:
        mean += each.mean
        spread += each.spread
        rise += each.rise
        doubt += each.doubt
    count, last = len(slices), slices[-1]
    level = Slice(mean / count, spread / count, last.step_s, last.gate, last.speed_rpm)
    level.rise, level.doubt = rise / count, doubt / count
    return level


def plateau(slices: Sequence[Slice], slack: float, since: int = 0) -> Slice | None:
    """The average of the last 0.2 s, if that lies after `since` and is level to within `slack`.

    Its first slice is left out, as the one most likely to hold the end of a fall.
    """
    count = round(_PLATEAU_S / slices[-1].step_s) or 1
    if len(slices) - since < count:
        return None
    last, half = slices[-count:], (count + 1) // 2
    rises = [each.rise for each in last]
    is_level = abs(sum(rises[:half]) - sum(rises[-half:])) < half * slack
    return average(last[1:] or last) if is_level and max(rises) - min(rises) < 5 * slack else None


def first_down_to(slices: Sequence[Slice], rise: float, since: int = 0) -> int:
    """The place of the first slice that is no higher; the length if there is none."""
    return next((at for at in range(since, len(slices)) if slices[at].rise <= rise), len(slices))
