"""Each channel's level in air, and how a window stands against it."""

import numpy as np
from numpy.typing import NDArray

from edgelife_features.compiling import Records, compiled
from edgelife_features.statistics import ENOUGH_SAMPLES

IDLE = np.dtype([("mean", "f8"), ("variance", "f8")])
"""NaN until the channel has been seen in air."""

STANDING = np.dtype([("load", "f8"), ("rise", "f8"), ("fall", "f8")])
"""`rise` and `fall` are 1 at the least departure from idle that noise does not explain."""

Flags = NDArray[np.bool_]

_WANDER = 0.25  # of a motor's idle level, as it warms up and as the axes move


@compiled
def compare(summaries: Records, idles: Records, is_force: Flags) -> Records:
    standings = np.zeros(len(idles), STANDING)
    for slot in range(len(idles)):
        now, idle, standing = summaries[slot], idles[slot], standings[slot]
        if np.isnan(idle.mean):
            standing.load = np.hypot(now.mean, now.std)
            continue
        whole_numbers = now.low % 1 == 0 and now.high % 1 == 0
        idle_std = max(np.sqrt(idle.variance), 0.5 if whole_numbers else 1e-30)
        noise = (2 + 3 / np.sqrt(now.count)) * idle_std
        if not is_force[slot]:  # a dynamometer's offset is arbitrary, so no share of it is noise
            noise = max(noise, _WANDER * abs(idle.mean))
        shift = abs(now.mean - idle.mean)
        by_level = shift / noise if abs(now.mean) > abs(idle.mean) else -shift / noise
        by_spread = 0.0
        if now.count >= ENOUGH_SAMPLES and (now.std > 0 or not whole_numbers):
            by_spread = np.log(now.std / idle_std) / np.log(1.5 + 8 / np.sqrt(now.count))
        standing.rise, standing.fall = max(by_level, by_spread), -min(by_level, by_spread)
        if by_level < 0 and by_spread < 1:
            shift = 0.0
        standing.load = np.sqrt(shift**2 + max(now.std**2 - idle.variance, 0.0))
    return standings


@compiled
def learn(
    summaries: Records, standings: Records, sound: Flags, idles: Records, weight: float
) -> None:
    """From a window in air. Idle follows a drift by `weight`, and a step at once."""
    for slot in range(len(idles)):
        now, idle, standing = summaries[slot], idles[slot], standings[slot]
        if not sound[slot]:
            continue
        if np.isnan(idle.mean) or max(standing.rise, standing.fall) > 1:
            if np.isnan(idle.mean) or now.count >= ENOUGH_SAMPLES:
                idle.variance = now.std**2
            idle.mean = now.mean
        else:
            shift = now.mean - idle.mean
            idle.variance += weight * (now.std**2 + shift**2 - idle.variance)
            idle.mean += weight * shift
