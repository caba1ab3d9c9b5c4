"""Tells the steady part of a cut from its entry and exit, using the past alone."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS
from edgelife_features.compiling import compiled
from edgelife_features.statistics import ENOUGH_SAMPLES, Samples

_MOST_SLICES = 32
_LOOK_BACK_NS = SECOND_NS // 2
# Shares of the load, over the look-back. Once a cut has settled, wear and hard spots may raise
# the load quickly, whereas a fall is the exit.
_SETTLING = 0.06
_SETTLED_RISE = 0.3
_SETTLED_FALL = 0.12


class Steadiness(Struct, array_like=True):
    """Of one cut."""

    settled: bool = False
    earlier: float | None = None
    later: float = 0.0
    later_ns: int = 0
    """`earlier` and `later` are past loads, a look-back apart."""

    def judge(self, load: float, samples: Samples, idle: tuple[float, float], end_ns: int) -> bool:
        """`samples` are the load channel's, and `idle` is their mean and variance in air."""
        enters_or_exits, trend, error = _profile(samples, *idle)
        if enters_or_exits:
            self.settled, self.earlier = False, None
            return False
        if self.earlier is None:
            self.earlier, self.later, self.later_ns = load, load, end_ns
            change = trend
        else:
            if end_ns - self.later_ns >= _LOOK_BACK_NS:
                self.earlier, self.later, self.later_ns = self.later, load, end_ns
            change = load - self.earlier
        rise, fall = (_SETTLED_RISE, _SETTLED_FALL) if self.settled else (_SETTLING, _SETTLING)
        self.settled = -fall * load - 3 * error <= change <= rise * load + 3 * error
        return self.settled


@compiled
def _profile(samples: Samples, idle_mean: float, idle_variance: float) -> tuple[bool, float, float]:
    """Whether an end of the window dips, the load's trend over it, and the noise in the load."""
    slices = min(_MOST_SLICES, len(samples) // ENOUGH_SAMPLES)
    if slices < 4:
        return False, 0.0, np.sqrt(idle_variance / len(samples))
    loads = np.empty(slices)
    for index in range(slices):
        part = samples[index * len(samples) // slices : (index + 1) * len(samples) // slices]
        power = 0.0
        for sample in range(len(part)):
            power += (part[sample] - idle_mean) ** 2
        loads[index] = np.sqrt(max(power / len(part) - idle_variance, 0.0))
    usual = _middle(loads)
    noise = _middle(np.abs(loads[1:] - loads[:-1]))
    dip = max(0.5 * loads.mean(), usual - max(5 * noise, 0.1 * usual))
    trend = loads[slices // 2 :].mean() - loads[: slices // 2].mean()
    return _dips_at_an_end(loads < dip), trend, noise * np.sqrt(2 / slices)


@compiled
def _middle(values: NDArray[np.float64]) -> float:
    """The median of a few values. NumPy's own takes numba seconds to compile."""
    for value in values:
        below = at_most = 0
        for other in values:
            below += other < value
            at_most += other <= value
        if below <= len(values) // 2 < at_most:
            return float(value)
    return np.nan


@compiled
def _dips_at_an_end(dips: NDArray[np.bool_]) -> bool:
    """An interrupted cut dips between teeth too, so an end's dip must outlast those inside."""
    head, inside, length = -1, 0, 0
    for is_dip in dips:
        if is_dip:
            length += 1
            continue
        if head < 0:
            head = length
        else:
            inside = max(inside, length)
        length = 0
    return max(head, length) > inside + (inside > 0)
