"""A tool's operations in one job, and how far they have proved themselves."""

import math
from collections.abc import Collection, Sequence
from typing import Self

from msgspec import Struct

from edgelife_inference.signatures.operation import FORGETS, PROVING_ROUNDS, SLOWEST, Operation
from edgelife_inference.signatures.whole_cut import Floats, WholeCut

_PROVING_COARSE_ROUNDS = 15
_LEAST_CUT_SHARE = 0.4


class Signature(Struct, array_like=True):
    job: str
    operations: list[Operation]
    marked: bool
    """It was learned between tool changes or finished parts, and not from repeats alone."""
    anchor: list[float] = []
    """Added to a round's logarithms, so that the trail runs on across jobs; empty for none."""
    rounds: int = 0
    whole_rounds: int = 0
    """Counts rounds that have had all their cuts and no other. Any other round sets it back."""
    usual_jump: float = 0.06
    """The greatest step up within a round that its sound rounds have lately had."""
    following: list[float] = []
    """For each operation, the chance that the last cut was that one."""
    channel_scatter: bytes = b""
    """Float64 variances, from one cut of an operation to the next."""

    @classmethod
    def of(cls, job: str, cuts: Sequence[WholeCut], marked: bool) -> Self:
        operations = [Operation.like(cut) for cut in cuts]
        return cls(job, operations, marked, following=[1 / len(cuts)] * len(cuts))

    def on_trail(self, logs: Floats) -> Floats:
        return logs + self.anchor if self.anchor else logs

    @property
    def load_anchor(self) -> float:
        return self.anchor[0] if self.anchor else 0.0

    def count_whole(self, is_whole: bool) -> None:
        """One round that is not whole leaves a proven signature proven, as it may be a break."""
        change = 1 if is_whole else -_PROVING_COARSE_ROUNDS
        self.whole_rounds = min(max(self.whole_rounds + change, 0), 2 * _PROVING_COARSE_ROUNDS)

    def learn_jump(self, jump: float) -> None:
        self.usual_jump = max(min(jump, 1.5 * self.usual_jump + 0.03), 0.97 * self.usual_jump)

    def count_round(self, shown: Collection[int]) -> None:
        self.rounds += 1
        refresh_s = FORGETS * max(each.refresh_s for each in self.operations)
        for place, operation in enumerate(self.operations):
            weight = max(SLOWEST, 1 / (self.rounds + 3))
            operation.refresh_s = refresh_s  # one cut does not always show it
            operation.distrusted = max(0, operation.distrusted - 1)
            operation.seen += weight * ((place in shown) - operation.seen)

    @property
    def length_s(self) -> float:
        return sum(each.length_s for each in self.operations)

    def stretch(self, place: int) -> int:
        return sum(each.may_begin_part for each in self.operations[: place + 1])

    def cut_share(self, fresh: float) -> float:
        """Of a fresh edge's load, which is `fresh` on the trail: what is not the spindle's own."""
        if not any(each.spindle.load for each in self.operations):
            return 1.0
        weighed = [(each, each.weight) for each in self.operations if each.level > 0]
        own = sum(weight * each.spindle.load / each.level for each, weight in weighed)
        own /= sum(weight for _, weight in weighed) * math.exp(fresh - self.load_anchor)
        return max(1 - own, _LEAST_CUT_SHARE)

    @property
    def is_coarse(self) -> bool:
        return any(each.is_coarse for each in self.operations)

    @property
    def is_proven(self) -> bool:
        """It has held for enough rounds to raise an alarm by.

        A load that is read seldom runs cuts together and loses others, unless they are long.
        """
        if self.is_coarse and any(each.length_s < 20 * each.refresh_s for each in self.operations):
            return self.whole_rounds >= _PROVING_COARSE_ROUNDS
        return self.rounds >= PROVING_ROUNDS

    @property
    def is_part(self) -> bool:
        """Whether to count parts by it. Faint cuts come and go, and an endless one has no part."""
        return any(each.is_plain and (each.after_s or each.opens) for each in self.operations)

    @property
    def last_sure(self) -> int:
        """The last operation that a round can be relied on to have."""
        sure = (place for place, each in enumerate(self.operations) if each.seen > 0.8)
        return max(sure, default=len(self.operations) - 1)
