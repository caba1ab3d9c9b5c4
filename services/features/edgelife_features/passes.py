"""Prepares the steady part of a cut as a waveform of fixed length."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import Fault, PassShape, Window
from edgelife_features.statistics import Samples

MAX_PASS_BYTES = 128 * 2**20
"""Of raw samples. A cut that would hold more gives several passes."""

_WAVELET_LEVELS = 4
_MAD_PER_SD = 0.6745


class OpenPass(Struct, array_like=True):
    """The stretch of one cut so far in which steady windows most outnumber the others.

    A moment's unsteadiness does not split it, and a lull during entry or exit does not stretch it.
    """

    tool: str
    start_ns: int = 0
    end_ns: int = 0
    surplus: int = 0
    rival_start_ns: int = 0
    rival_surplus: int = 0
    """The best stretch that ends now."""
    faults: dict[str, Fault] = {}

    def take(self, window: Window, channels: tuple[str, ...]) -> None:
        if not window.steady:
            self.rival_surplus = max(0, self.rival_surplus - 1)
            return
        if self.rival_surplus == 0:
            self.rival_start_ns = window.start_ns
        self.rival_surplus += 1
        if self.rival_surplus >= self.surplus:
            self.start_ns, self.end_ns = self.rival_start_ns, window.time_ns
            self.surplus = self.rival_surplus
        for name, fault in window.faults.items():
            if name in channels and self.faults.get(name, "clipped") == "clipped":
                self.faults[name] = fault


def prepare(samples: Samples, zero: float, shape: PassShape) -> NDArray[np.float64]:
    """One channel: zeroed, denoised, and shortened to the means or RMS of equal parts."""
    signal = samples.astype(np.float64) - zero
    if shape.wavelet:
        signal = _denoise(signal, shape.wavelet)
    if len(signal) < shape.samples:
        positions = np.linspace(0, len(signal) - 1, shape.samples)
        signal = np.interp(positions, np.arange(len(signal)), signal)
    edges = np.arange(shape.samples + 1) * len(signal) // shape.samples
    sums = np.add.reduceat(signal**2 if shape.envelope else signal, edges[:-1])
    means: NDArray[np.float64] = sums / np.diff(edges)
    return np.sqrt(means) if shape.envelope else means


def _denoise(signal: NDArray[np.float64], wavelet: str) -> NDArray[np.float64]:
    """Donoho and Johnstone's universal threshold, with the noise taken from the finest level."""
    import pywt  # slow to load, and most plants have no passes

    levels = min(_WAVELET_LEVELS, pywt.dwt_max_level(len(signal), wavelet))
    if levels == 0:
        return signal
    coarse, *details = pywt.wavedec(signal, wavelet, level=levels)
    threshold = np.median(np.abs(details[-1])) / _MAD_PER_SD * np.sqrt(2 * np.log(len(signal)))
    shrunk = [detail - np.clip(detail, -threshold, threshold) for detail in details]
    denoised: NDArray[np.float64] = pywt.waverec([coarse, *shrunk], wavelet)
    return denoised[: len(signal)]
