"""What an optional feature is computed from."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray


@dataclass
class Signal:
    """One sound channel in one window."""

    samples: NDArray[np.float32]
    rate_hz: float
    tooth_hz: float
    """0 if nothing reports the spindle's speed."""

    @property
    def line_hz(self) -> float:
        return self.rate_hz / len(self.samples)

    @cached_property
    def power(self) -> NDArray[np.float64]:
        """Each spectral line's share of the variance, under a Hann window."""
        from scipy import fft  # slow to load, and most plants ask for no spectrum

        count = len(self.samples)
        spectrum = fft.rfft((self.samples - self.samples.mean()) * _hann(count))
        power: NDArray[np.float64] = np.abs(spectrum).astype(np.float64) ** 2 / (3 / 8 * count**2)
        power[1 : (count + 1) // 2] *= 2
        return power


@lru_cache(maxsize=16)
def _hann(count: int) -> NDArray[np.float32]:
    return np.hanning(count + 1)[:-1].astype(np.float32)
