"""What a machine's channels are, and what is computed from them."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from edgelife.messages import PassShape
from edgelife.plant.values import DurationS, Label, RateHz, Section

_MAX_PASS_VALUES = 900_000  # as float32, they fit one message


class Channel(Section):
    kind: Literal[
        "force", "vibration", "sound", "acoustic_emission", "current", "voltage", "power", "other"
    ] = "other"
    unit: str = ""
    rate_hz: RateHz | None = Field(None, alias="rate")
    """Nominal. The source reports the true one with every block."""
    range: tuple[float, float] | None = None
    """What the sensor and its input can measure, in `unit`."""
    role: Literal["sensor", "tool", "feeding", "condition"] = "sensor"
    """Any role but sensor speaks for the control, and has no features."""

    bands_hz: tuple[tuple[RateHz | Literal[0], RateHz], ...] = Field(
        (), alias="bands", max_length=20
    )
    tooth_passing: bool = False
    count_above: float | None = None
    """Counts how often a second the signal rises through this level, in `unit`."""

    @model_validator(mode="after")
    def _pairs_rise(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("write the range as [lowest, highest]")
        if any(low_hz >= high_hz for low_hz, high_hz in self.bands_hz):
            raise ValueError("write each band as [lowest, highest]")
        return self


class Passes(Section):
    channels: tuple[Label, ...] = Field(min_length=1)
    samples: int = Field(1000, ge=16, le=100_000)
    wavelet: str = "db4"
    envelope: bool = False
    longest_s: DurationS = Field(60.0, alias="longest")
    """A longer cut gives several passes."""

    @field_validator("wavelet")
    @classmethod
    def _is_known(cls, wavelet: str) -> str:
        import pywt  # slow to load, and most plants have no passes

        if wavelet and wavelet not in pywt.wavelist(kind="discrete"):
            raise ValueError('name a discrete wavelet, such as db4 or sym8, or "" for none')
        return wavelet

    @model_validator(mode="after")
    def _fits_a_message(self) -> Self:
        if len(self.channels) * self.samples > _MAX_PASS_VALUES:
            raise ValueError(f"channels times samples may be at most {_MAX_PASS_VALUES}")
        return self

    @property
    def shape(self) -> PassShape:
        return PassShape(self.channels, self.samples, self.wavelet, self.envelope)
