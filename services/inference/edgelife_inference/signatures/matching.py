"""Gathers a station's whole cuts into rounds of its signature, or learns one from them."""

import numpy as np
from msgspec import Struct, field

from edgelife.messages import Finding
from edgelife_inference.signatures import placing
from edgelife_inference.signatures.judging import Judge
from edgelife_inference.signatures.library import Library
from edgelife_inference.signatures.operation import Operation
from edgelife_inference.signatures.review import Review
from edgelife_inference.signatures.rounds import Round
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.whole_cut import Floats, WholeCut

_TELLING = -1.0, 1.5
"""The logarithms of the least and greatest load, over that of late, that say anything of wear."""
_SPARE = 0.25
_UNMATCHED = "its cuts no longer match their signature, so a new one is being learned"


class Matcher(Struct):
    library: Library = field(default_factory=Library)
    judge: Judge = field(default_factory=Judge)
    round: Round = field(default_factory=Round)
    muddled: bool = False
    """A cut of this visit was no operation's, so the others may have been miscounted."""
    stray_s: float = 0.0
    """The length of such cuts since the last round."""
    after_stray: bool = False

    @property
    def is_learning(self) -> bool:
        return not self.library.known and bool(self.library.cuts or self.judge.wear.trails)

    @property
    def may_be_new_job(self) -> bool:
        """No one names the jobs, and too much of this round has been no operation's."""
        if (signature := self.library.current) is None or signature.job:
            return False
        return self.library.strays > 1 or self.stray_s > _SPARE * signature.length_s

    def start_job(self, review: Review) -> None:
        self.library.start_job(review.job)
        self._restart(review)

    def relearn(self) -> None:
        self.library.forget_job()
        self.judge.damage = None
        self.judge.start_afresh()

    def forget_broken_round(self) -> None:
        if self.round.is_broken:
            self.round = Round()

    def take(self, cut: WholeCut, chances: list[float], review: Review) -> None:
        """`chances` are those that it began with; empty if there was no signature then."""
        library = self.library
        review.retell |= not (library.known or library.cuts)
        library.keep(cut)
        if library.current and chances:
            self._place(library.current, cut, chances, review)
        if not library.known and (signature := library.recognised()):
            self._use(signature, review)
        if not library.known:
            self._learn(False, review)

    def take_row(self, load: float, end_s: float, review: Review) -> None:
        """A table's row stands for a whole steady cut, and its conditions for the job."""
        if (signature := self.library.current) is None:
            cut = WholeCut(length_s=1.0, load=np.float32(load).tobytes())
            signature = Signature.of(review.job, [cut], marked=False)
            signature.anchor = self.judge.wear.now(review.edge)
            self._use(signature, review)
        logs = np.log([load / signature.operations[0].level])
        self.judge.follow(signature.on_trail(logs), end_s, review)

    def end_visit(self, has_cut: bool, review: Review) -> None:
        """A signature that was learned from repeats alone gives way, now that parts are marked."""
        library = self.library
        library.marked |= bool(library.cuts or library.known)
        if library.current and not library.current.marked:
            self._discard(review)
        elif has_cut and not library.known:
            self._learn(True, review)
        self.muddled = False
        self.forget_broken_round()

    def _place(
        self, signature: Signature, cut: WholeCut, chances: list[float], review: Review
    ) -> None:
        place = placing.place(signature, cut, chances, self.library.strays, self.after_stray)
        self.after_stray = place is None
        if place is None:
            self._stray(signature, cut, review)
            return
        # A small step back is a miscount among like cuts, and no new part.
        back = self.round.last - place
        if back >= 0 and (cut.opens or 2 * back >= len(signature.operations) - 1):
            self._close_round(signature, review)
            self.round = Round()
        operation, this = signature.operations[place], self.round
        curve = cut.profile(len(operation.profile))
        this.last, this.end_s, this.curves[place] = place, cut.end_s, curve.astype("f4").tobytes()
        if cut.length_s > 1.3 * operation.length_s + 0.1 and not cut.is_section:  # two run into one
            self.muddled = True
            placing.lose_count(signature, signature.following[-1:] + signature.following[:-1])
        self._compare(signature, operation, cut, curve, review)
        if place >= signature.last_sure:
            self._close_round(signature, review)

    def _compare(
        self,
        signature: Signature,
        operation: Operation,
        cut: WholeCut,
        curve: Floats,
        review: Review,
    ) -> None:
        judge, comparison = self.judge, operation.compare(curve)
        if operation.is_mismeasured(comparison.load) or not operation.is_measured_like(cut):
            self.muddled |= not cut.fed
            operation.lean_toward(cut)
        elif not operation.is_plain:
            if not (judge.damage and judge.damage.load_gone):
                operation.learn(cut, curve, min(max(comparison.load, -1.0), 1.0), afresh=False)
            review.in_step |= cut.fed
        elif not _TELLING[0] < comparison.load - operation.worn < _TELLING[1]:
            self._stray(signature, cut, review, counts=not judge.damage)
        elif not self.round.is_broken:
            afresh, review.in_step = not judge.rounds or not operation.cuts, True
            against_first, against_recent = operation.learn(cut, curve, comparison.load, afresh)
            stretch = signature.stretch(self.round.last)
            self.round.add(comparison._replace(stretch=stretch), against_first)
            if not (afresh or operation.is_coarse):
                judge.take_cut(signature, against_recent, review)

    def _stray(
        self, signature: Signature, cut: WholeCut, review: Review, counts: bool = True
    ) -> None:
        if cut.is_section or not (cut.fed or cut.level > 2 * cut.faintest):
            return
        review.in_step, self.muddled = False, True
        self.library.strays += counts
        self.stray_s += cut.length_s
        patience = max(2, min(len(signature.operations), 8)) * (
            3 if self.judge.damage or signature.is_coarse else 1
        )
        if self.library.strays > patience:
            review.finding = review.finding or Finding("unmatched", _UNMATCHED)
            self._use(None, review)

    def _close_round(self, signature: Signature, review: Review) -> None:
        this, judge = self.round, self.judge
        was_closed, this.closed = this.closed, True
        if was_closed or not this.is_most_of(signature) or signature is not self.library.current:
            return
        review.parts += signature.is_part
        telling, stray_s, self.stray_s = this.telling_share(signature), self.stray_s, 0.0
        if this.is_broken or (judge.damage and judge.damage.load_gone and telling < 1):
            return
        signature.count_round(this.curves)
        # A brief cut too many, such as a spindle's braking, takes nothing from a whole round.
        is_whole = telling >= 1 and 0 < stray_s < _SPARE * signature.length_s
        is_clear = is_whole or not self.muddled or bool(judge.damage)
        self.library.count_round(is_clear)
        signature.count_whole(telling >= 1 and not self.muddled)
        self.muddled &= signature.marked
        is_telling = signature.is_proven and telling >= 1 if signature.is_coarse else telling >= 0.5
        if this.weight and is_telling and is_clear:
            judge.take_round(signature, this, review)
        if self.library.is_mislearned:
            self._discard(review)

    def _learn(self, at_end_of_visit: bool, review: Review) -> None:
        """The cuts that it was learned from are then judged by it, but raise no alarm."""
        if (repeat := self.library.learned(at_end_of_visit)) is None:
            return
        signature = Signature.of(review.job, repeat.typical, self.library.marked)
        if now := self.judge.wear.now(review.edge):
            signature.anchor = (now - repeat.over_typical).tolist()
        self._use(signature, review)
        quiet, cuts = Review(review.edge, review.job, {}, False), repeat.alike
        damage, self.judge.damage = self.judge.damage, None
        for cut in cuts:
            self.library.strays = -len(cuts)
            self._place(signature, cut, placing.chances_before(signature, cut), quiet)
        self.library.strays, self.judge.damage = 0, None
        if damage and damage.load_gone:  # it was the job that had changed
            review.finding = Finding("sound")
        review.parts += quiet.parts + repeat.earlier * signature.is_part
        review.part_load, review.in_step = quiet.part_load, quiet.in_step

    def _discard(self, review: Review) -> None:
        self.library.signatures.pop()
        self._use(None, review)

    def _use(self, signature: Signature | None, review: Review) -> None:
        self.library.use(signature)
        self._restart(review)

    def _restart(self, review: Review) -> None:
        self.round, self.stray_s = Round(), 0.0
        self.judge.start_afresh()
        review.retell, review.in_step = True, False
