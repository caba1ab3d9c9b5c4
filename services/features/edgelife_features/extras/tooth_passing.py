"""The amplitude of a channel at the rate at which the teeth strike the work."""

import math

from edgelife.plant.signals import Channel
from edgelife_features.extras.signal import Signal

_SPEED_ERROR = 0.02  # a spindle slows a little in cut
_HANN_LINES = 2  # a tone spreads this far to each side


def names(channel: Channel) -> list[str]:
    return ["tooth_passing"] if channel.tooth_passing else []


def measure(signal: Signal, channel: Channel) -> list[float]:
    if not _HANN_LINES * signal.line_hz < signal.tooth_hz < signal.rate_hz / 2:
        return [math.nan]
    line = signal.tooth_hz / signal.line_hz
    reach = _HANN_LINES + _SPEED_ERROR * line
    return [math.sqrt(2 * signal.power[math.ceil(line - reach) : int(line + reach) + 1].sum())]
