"""Acoustic-emission counts: how often a second the signal rises through a set level."""

import numpy as np

from edgelife.plant.signals import Channel
from edgelife_features.extras.signal import Signal


def names(channel: Channel) -> list[str]:
    return [] if channel.count_above is None else ["counts"]


def measure(signal: Signal, channel: Channel) -> list[float]:
    above = signal.samples > (channel.count_above or 0.0)
    return [np.count_nonzero(above[1:] & ~above[:-1]) * signal.rate_hz / len(above)]
