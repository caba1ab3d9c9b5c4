"""A station's signatures, one for each job, and the cuts from which the next is learned."""

from msgspec import Struct

from edgelife_inference.signatures import learning, placing
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import WholeCut

_MOST_SIGNATURES = 24
_MUDDLED_ROUNDS = 6


class Library(Struct):
    signatures: list[Signature] = []
    """In the order of their last use."""
    known: bool = False
    """The last of them is in use."""
    job: str = ""
    marked: bool = False
    """Tool changes or finished parts come between the cuts."""
    cuts: list[WholeCut] = []
    """Those since the last sound round."""
    strays: int = 0
    """How many of them were no operation's."""

    muddled_rounds: int = 0
    """Rounds in a row that had such a cut."""

    @property
    def is_mislearned(self) -> bool:
        """It was taken from an odd round, or a few of the program's cuts have been edited."""
        return self.known and self.muddled_rounds >= _MUDDLED_ROUNDS

    @property
    def current(self) -> Signature | None:
        return self.signatures[-1] if self.known else None

    def start_job(self, job: str) -> None:
        self.job, self.cuts = job, []
        self.use(next((each for each in reversed(self.signatures) if each.job == job), None))

    def forget_job(self) -> None:
        self.signatures = [each for each in self.signatures if each.job != self.job]
        self.start_job(self.job)

    def use(self, signature: Signature | None) -> None:
        if signature:
            others = [each for each in self.signatures if each is not signature]
            self.signatures = [*others[1 - _MOST_SIGNATURES :], signature]
            signature.following = [1 / len(signature.operations)] * len(signature.operations)
        self.known, self.strays, self.muddled_rounds = signature is not None, 0, 0

    def count_round(self, is_clear: bool) -> None:
        self.cuts, self.strays = self.cuts[-1:], 0
        self.muddled_rounds = 0 if is_clear else self.muddled_rounds + 1

    def keep(self, cut: WholeCut) -> None:
        self.cuts.append(cut.compact())
        if len(self.cuts) > learning.MOST_CUTS:
            del self.cuts[: learning.MOST_CUTS // 4]
            self.marked = any(each.opens for each in self.cuts)

    def recognised(self) -> Signature | None:
        """A job may come back under no name of its own."""
        own = (each for each in reversed(self.signatures) if each.job == self.job)
        return next((each for each in own if placing.recognises(each, self.cuts[-12:])), None)

    def learned(self, at_end_of_visit: bool) -> learning.Repeat | None:
        count = len(self.cuts)
        is_due = at_end_of_visit if self.marked else count % (1 + count // 40) == 0
        return learning.find_round(self.cuts, self.marked) if is_due else None
