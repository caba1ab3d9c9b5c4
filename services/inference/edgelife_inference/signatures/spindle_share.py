"""Finds how much of an operation's load is the spindle's own, under constant surface speed.

The spindle then speeds up through the cut, and draws more and more beside what the edge takes.
That part hides a rise, since neither wear nor stock moves it. It is found by just that: the
load that moves from part to part has the shape of the cut alone, and the rest of the mean load
is a climb from nothing at the entry.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife_inference.signatures.whole_cut import Floats

_FEWEST_CUTS, _FEWEST_STEPS = 10, 8
_MEMORY_CUTS, _CUTS_A_FIT = 200, 5
_SURE_SDS, _STILL_SURE_SDS = 3.0, 1.5
_LEAST, _MOST = 0.04, 0.5
"""Of the whole load."""


class SpindleShare(Struct, array_like=True):
    cuts: int = 0
    moments: bytes = b""
    """Float32: the mean load at each step, then its covariance with the whole cut's."""
    load: float = 0.0
    """The spindle's own, on average over the cut; 0 unless it shows beyond doubt."""

    def learn(self, curve: Floats, faintest: float) -> None:
        if len(curve) < _FEWEST_STEPS:
            return
        self.cuts += 1
        weight = 1 / min(self.cuts, _MEMORY_CUTS)
        moments = np.frombuffer(self.moments or bytes(8 * len(curve)), np.float32).reshape(2, -1)
        off = curve - moments[0]
        moved = [off, (1 - weight) * off.sum() * off - moments[1]]
        self.moments = (moments + weight * np.array(moved)).astype(np.float32).tobytes()
        if self.cuts >= _FEWEST_CUTS and not self.cuts % _CUTS_A_FIT:
            self.load = self._fitted(faintest)

    def along(self, bears: NDArray[np.bool_], steps: float) -> Floats:
        """At each step of a cut of so many, given those so far in which it `bears`."""
        climb: Floats = bears.cumsum() * bears * (2 * self.load / steps)
        return climb

    def _fitted(self, faintest: float) -> float:
        mean, moving = np.frombuffer(self.moments, np.float32).reshape(2, -1).astype(np.float64)
        bears = mean > faintest
        climb = bears.cumsum() * bears
        inner = np.flatnonzero(bears)[2:-2]  # an entry or exit falls anywhere within its step
        if len(inner) < _FEWEST_STEPS - 2:
            return 0.0
        terms = np.array([mean[inner], -climb[inner]])
        covariance = np.linalg.pinv(terms @ terms.T)
        scale, hidden = amounts = covariance @ terms @ moving[inner]
        misfit = np.square(moving[inner] - amounts @ terms).sum() / (len(inner) - 2)
        sds = _STILL_SURE_SDS if self.load else _SURE_SDS
        if scale <= 0 or hidden <= sds * np.sqrt(misfit * covariance[1, 1]):
            return 0.0
        load = float(hidden / scale * climb.mean())
        return min(load, _MOST * float(mean.mean())) * (load > _LEAST * float(mean.mean()))
