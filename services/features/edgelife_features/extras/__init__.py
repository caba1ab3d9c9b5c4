"""Optional features. A new one is a module that fits `Extra`, and a name in `EXTRAS`."""

from collections.abc import Sequence
from typing import Protocol

from edgelife.plant.signals import Channel
from edgelife_features.extras import bands, counts, tooth_passing
from edgelife_features.extras.signal import Signal


class Extra(Protocol):
    def names(self, channel: Channel) -> list[str]:
        """None unless the channel's settings ask for this feature."""

    def measure(self, signal: Signal, channel: Channel) -> Sequence[float]:
        """A value for each name; NaN where there is none."""


EXTRAS: tuple[Extra, ...] = (bands, tooth_passing, counts)
