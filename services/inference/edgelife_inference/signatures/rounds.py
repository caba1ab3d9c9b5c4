"""What the cuts of one round add up to."""

import math
from itertools import groupby

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edgelife.messages import PartLoad
from edgelife_inference.signatures.operation import Comparison
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import Floats, WholeCut, resampled

_SHOWN_STEPS = 96


class Round(Struct, array_like=True):
    last: int = -1
    """The operation of its latest cut."""
    curves: dict[int, bytes] = {}
    """By operation: the float32 load along the cut."""
    comparisons: list[Comparison] = []
    """Of the cuts that say something of wear."""
    channel_sums: bytes = b""
    """Float64 rows: the weighted logarithms of the levels and ripples, and their weights."""
    end_s: float = 0.0
    closed: bool = False
    is_broken: bool = False
    """The load went during it."""

    def add(self, comparison: Comparison, channels: Floats) -> None:
        self.comparisons.append(comparison)
        weights = comparison.weight * (channels == channels)
        sums = np.array([np.where(weights, weights * channels, 0.0), weights])
        if self.channel_sums:
            sums += np.frombuffer(self.channel_sums).reshape(2, -1)
        self.channel_sums = sums.tobytes()

    def show_unfinished(self, signature: Signature, place: int, cut: WholeCut) -> None:
        """Adds a cut as far as it has come, only to be shown."""
        operation, shown = signature.operations[place], replace(cut)
        shown.bridge(max(0.0, operation.length_s - shown.length_s))
        self.curves[place] = shown.profile(len(operation.profile)).astype("f4").tobytes()

    def is_most_of(self, signature: Signature) -> bool:
        operations = signature.operations
        placed_s = sum(operations[place].length_s for place in self.curves)
        return placed_s >= 0.5 * sum(each.length_s * each.seen for each in operations) > 0

    def telling_share(self, signature: Signature) -> float:
        """Of the cuts that should have said something of wear, how many did."""
        plain = sum(each.is_plain and each.seen > 0.8 for each in signature.operations)
        return len(self.comparisons) / max(1, plain)

    @property
    def weight(self) -> float:
        return sum(each.weight for each in self.comparisons)

    @property
    def load(self) -> float:
        return sum(each.weight * each.load for each in self.comparisons) / self.weight

    @property
    def doubt(self) -> float:
        return sum(each.weight * each.doubt for each in self.comparisons) / self.weight

    @property
    def jump(self) -> float:
        """The greatest step up within a part. Stock moves a whole part, and so makes none.

        The round of a tool that is called twice may end in another part than it began in.
        """
        stretches = groupby(self.comparisons, lambda each: each.stretch)
        quarters = (
            [quarter for each in cuts for quarter in each.quarters] for _, cuts in stretches
        )
        return max((_greatest_step(each, 0.07 * self.weight) for each in quarters), default=0.0)

    @property
    def logs(self) -> Floats:
        """The load, then each level and ripple, over the signature's."""
        sums, weights = np.frombuffer(self.channel_sums).reshape(2, -1)
        return np.append(self.load, sums / np.where(weights, weights, np.nan))

    def part_load(self, signature: Signature, fresh: float, scatter: float) -> PartLoad:
        """`fresh` is the logarithm of a fresh edge's load, as the trail has it."""
        operations = signature.operations
        length_s, shown = signature.length_s, []
        for place, operation in enumerate(operations):
            usual = operation.profile
            got = np.frombuffer(self.curves.get(place, bytes(usual.nbytes)), np.float32)
            steps = max(1, round(_SHOWN_STEPS * operation.length_s / length_s))
            shown.append([resampled(got, steps), resampled(usual, steps)])
        curves = np.concatenate(shown, axis=1)
        curves[~np.isfinite(curves)] = 0.0
        curves[1] *= math.exp(fresh - signature.load_anchor)
        if self.weight:
            rise = math.expm1(self.load + signature.load_anchor - fresh)
            rise /= signature.cut_share(fresh)
        else:  # a round that was broken off has no cuts that were compared
            rise = float(curves[0].sum() / (curves[1].sum() or 1)) - 1
        data = curves.astype("<f4").tobytes()
        return PartLoad(signature.job[:200], length_s, data, scatter, rise, len(operations))


def _greatest_step(quarters: list[tuple[float, float]], least: float) -> float:
    """With at least so much weight on each side of it."""
    weight, total = sum(w for _, w in quarters), sum(load * w for load, w in quarters)
    best, weight_before, total_before = 0.0, 0.0, 0.0
    for load, each in quarters[:-1]:
        weight_before, total_before = weight_before + each, total_before + load * each
        if least < weight_before < weight - least:
            after = (total - total_before) / (weight - weight_before)
            best = max(best, after - total_before / weight_before)
    return best
