"""Every sound channel's level and ripple: how far each has risen, and whether one has leapt."""

import math

import numpy as np
from msgspec import Struct

from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import Floats

_LEAP, _LEAP_SDS = math.log(1.6), 5.0
_USUAL_SD = 0.12
_SMOOTHING = 0.3
_YOUNG_ROUNDS = 3


class Channels(Struct, array_like=True):
    """Of the edge in use. Levels and ripples alternate, as in a cut."""

    smoothed: bytes = b""
    """Float64 logarithms over the signature's."""
    rounds: int = 0
    rises: bytes = b""
    """As a window carries them; empty until the edge has made a round."""
    leaps: list[tuple[int, float]] = []
    """For each of the last cuts in a row that had one: which feature leapt, and how far."""

    @staticmethod
    def learn_scatter(signature: Signature, against_recent: Floats) -> None:
        variances = np.frombuffer(signature.channel_scatter)
        if len(variances) != len(against_recent):
            variances = np.full(len(against_recent), _USUAL_SD**2)
        squares = np.minimum(against_recent**2, 9 * variances)
        weight = max(0.03, 1 / (3 + (signature.rounds + 1) * len(signature.operations)))
        variances = np.where(
            squares == squares, variances + weight * (squares - variances), variances
        )
        signature.channel_scatter = np.maximum(variances, 1e-4).tobytes()

    def leapt(self, signature: Signature, against_recent: Floats) -> tuple[int, float] | None:
        """The feature that has been far too high in the last few cuts, and by what factor."""
        variances = np.frombuffer(signature.channel_scatter)
        if not len(variances) or len(variances) != len(against_recent):
            return None
        over = np.fmax(against_recent / np.maximum(_LEAP, _LEAP_SDS * np.sqrt(variances)), 0.0)
        feature = self.leaps[-1][0] if self.leaps and over[self.leaps[-1][0]] > 0.8 else None
        if feature is None:
            self.leaps, feature = [], int(over.argmax())
            if over[feature] <= 1:
                return None
        self.leaps.append((feature, float(against_recent[feature])))
        if len(self.leaps) < (3 if len(signature.operations) > 1 else 2):
            return None
        leaps, self.leaps = self.leaps, []
        return feature, math.exp(sum(leap for _, leap in leaps) / len(leaps))

    def take_round(self, signature: Signature, logs: Floats, rise: float, is_fresh: bool) -> None:
        """`rise` is the load's, as a logarithm. It stands in until a fresh edge has been seen."""
        self.rounds += 1
        smoothed = _toward(self.smoothed, logs, max(_SMOOTHING, 1 / self.rounds))
        if not signature.fresh_channels:
            signature.fresh_channels = (logs - rise).tobytes()
        learns = is_fresh and self.rounds <= _YOUNG_ROUNDS
        weight = max(0.15, 1 / signature.rounds) if learns else 0.0
        fresh = _toward(signature.fresh_channels, logs, weight)
        self.smoothed, signature.fresh_channels = smoothed.tobytes(), fresh.tobytes()
        self.rises = np.expm1((smoothed - fresh).clip(-9.0, 9.0)).astype("<f4").tobytes()


def _toward(old: bytes, new: Floats, weight: float) -> Floats:
    """Whatever is missing from either is taken from the other."""
    before = np.frombuffer(old) if len(old) == new.nbytes else new
    moved = before + weight * (new - before)
    return np.where(moved == moved, moved, np.fmax(before, new))
