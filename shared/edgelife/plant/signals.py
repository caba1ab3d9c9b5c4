"""What a machine's channels are, and what is computed from them."""

from typing import Literal

from pydantic import Field

from edgelife.messages import PassShape
from edgelife.plant.values import Label, RateHz, Section


class Channel(Section):
    kind: Literal[
        "force", "vibration", "sound", "acoustic_emission", "current", "voltage", "power", "other"
    ] = "other"
    unit: str = ""
    rate_hz: RateHz | None = Field(None, alias="rate")
    """Nominal. The source reports the true one with every block."""
    range: tuple[float, float] | None = None
    """What the sensor and its input can measure, in `unit`."""


class Passes(Section):
    channels: tuple[Label, ...] = Field(min_length=1)
    samples: int = Field(1000, ge=16, le=100_000)
    wavelet: str = "db4"
    envelope: bool = False

    @property
    def shape(self) -> PassShape:
        return PassShape(self.channels, self.samples, self.wavelet, self.envelope)
