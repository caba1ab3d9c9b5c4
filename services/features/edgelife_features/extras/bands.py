"""Band energies: the part of a channel's variance that lies between two frequencies."""

import math

from edgelife.plant.signals import Channel
from edgelife_features.extras.signal import Signal


def names(channel: Channel) -> list[str]:
    return [f"band_{low_hz:.10g}_{high_hz:.10g}" for low_hz, high_hz in channel.bands_hz]


def measure(signal: Signal, channel: Channel) -> list[float]:
    lines = [
        signal.power[math.ceil(low_hz / signal.line_hz) : math.ceil(high_hz / signal.line_hz)]
        for low_hz, high_hz in channel.bands_hz
    ]
    return [band.sum() if band.size else math.nan for band in lines]
