"""Follows one station's cuts piece by piece, and raises the alarm as soon as a load has gone."""

import math

from msgspec import Struct, field

from edgelife.messages import Cut
from edgelife_inference.signatures import breaks, placing, steps
from edgelife_inference.signatures.judging import Damage, Judge
from edgelife_inference.signatures.library import Library
from edgelife_inference.signatures.matching import Matcher
from edgelife_inference.signatures.review import Review
from edgelife_inference.signatures.rounds import Round
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.visit_work import VisitWork
from edgelife_inference.signatures.whole_cut import WholeCut

_CONTROL_LAG_S = 0.6
"""A control says that the feed is held this long after the load has gone, at most."""
_NO_TIME_TO_CHANGE_S = 10.0
_DISTRUSTED_ROUNDS = 1000
_CHECK = "Check for a broken edge or a missing part."


class Station(Struct):
    matcher: Matcher = field(default_factory=Matcher)

    opening: bool = True
    """The next cut is the first of a visit."""
    visit: VisitWork = field(default_factory=VisitWork)
    blip_s: float = 0.0
    """Time that passed in and before blips, which counts as air."""
    cut: WholeCut | None = None
    """Under way, or ended short and perhaps about to go on."""
    ended: bool = False
    chances: list[float] = []
    """That the cut is each operation, as of its beginning."""
    overdue: breaks.Overdue | None = None
    begun: int = 0
    """How many cuts have begun."""
    blamed: tuple[int, int] | None = None
    """The operation whose load has just gone, and `begun` then."""
    empty_visits: bool = False
    """The program has called the tool without cutting."""

    @property
    def judge(self) -> Judge:
        return self.matcher.judge

    @property
    def signature(self) -> Signature | None:
        return self.matcher.library.current

    @property
    def rises(self) -> bytes:
        """Each channel's level and ripple over a fresh edge's; empty with no signature."""
        return self.judge.rises or bytes(8 * len(self.judge.sensors) * self.matcher.library.known)

    def shift(self, review: Review) -> float | None:
        judge, library = self.judge, self.matcher.library
        trail = judge.wear.trails.get(judge.tool) if judge.tool != review.edge.tool else None
        is_comparable = judge.rounds and library.known and library.job == review.job
        return steps.shift(trail, judge.since_s) if trail and is_comparable else None

    def begin(self, review: Review, sensors: tuple[str, ...] | None) -> None:
        """Takes note of the job and the edge, before each window."""
        matcher = self.matcher
        if has_new_sensors := sensors is not None and sensors != matcher.judge.sensors:
            matcher = self.matcher = Matcher(Library(), Judge(sensors or ()))
        if has_new_sensors or review.job != matcher.library.job:
            matcher.start_job(review)
            self.visit = VisitWork()
            self.interrupt()
        if review.edge.id != matcher.judge.edge:
            matcher.judge.change_edge(review.edge)
            matcher.forget_broken_round()
            self.overdue = self.blamed = None
            if self.signature and not self.signature.marked:
                self.blip_s = _NO_TIME_TO_CHANGE_S  # the time in air leaves out this stop

    def relearn(self) -> None:
        self.matcher.relearn()
        self.chances, self.overdue, self.blamed, self.visit = [], None, None, VisitWork()

    def interrupt(self) -> None:
        """The cut under way says nothing."""
        self.cut = self.overdue = self.blamed = None

    def take(self, piece: Cut, end_s: float, review: Review) -> None:
        if not piece.at_s:
            self._start(piece, review)
        if (cut := self.cut) is None or self.ended:
            return
        cut.extend(piece, end_s)
        self.ended, signature = piece.ended, self.signature
        if signature and cut.load and (place := self._expected(signature, cut, review)) is not None:
            if not review.held and breaks.has_collapsed(signature, place, cut):
                self._lose_load("the load has gone, though the cut goes on", review, place, cut)
            elif piece.ended and not cut.fed:
                self.overdue = breaks.stopped_short(signature, place, cut)
        if piece.ended and not self._may_go_on(cut, 0.15):
            self._finish(review)

    def wait(self, air_s: float, review: Review) -> None:
        """The tool has been in air for so long."""
        if review.held:
            self.overdue = None
        grace_s = 0.0 if review.held is None else _CONTROL_LAG_S
        if (overdue := self.overdue) and air_s >= max(overdue.air_s, grace_s):
            how = "leapt and then went" if overdue.spiked else "went"
            what = f"the load {how} before the cut was over"
            self._lose_load(what, review, overdue.place, overdue.cut)
        if self.cut and self.ended and not self._may_go_on(self.cut, air_s):
            self._finish(review)

    def end_visit(self, air_s: float, review: Review) -> None:
        """The tool was changed, or a part finished, after so long in air with the spindle on."""
        if self.cut and not self.ended:
            self.take(Cut(self.cut.length_s, 0.0, ended=True), self.cut.end_s, review)
        self.wait(air_s, review)
        self._finish(review)
        if (signature := self.signature) is None:
            self.empty_visits |= self.opening and bool(self.matcher.library.cuts) and air_s > 1
        elif signature.marked:
            self._miss_cuts(signature, air_s, review)
        if self.visit.end(air_s, bool(signature and signature.is_coarse)):
            self._lose_load("it has done little or no work in its last parts", review)
        self.matcher.end_visit(not self.opening, review)
        self.opening, self.overdue, self.blip_s = True, None, 0.0
        self.blamed = self.blamed if self.signature is signature else None

    def _start(self, piece: Cut, review: Review) -> None:
        if self.cut and self.ended and self._may_go_on(self.cut, piece.after_s):
            self.cut.bridge(piece.after_s)
            self.ended, self.overdue = False, None
            return
        self.wait(piece.after_s, review)
        self.cut = cut = WholeCut.begun_by(piece, self.opening)
        cut.after_s += self.blip_s
        self.begun += 1
        self.ended, self.overdue, self.opening, self.blip_s = False, None, False, 0.0
        self.chances = placing.chances_before(self.signature, cut) if self.signature else []

    def _expected(self, signature: Signature, cut: WholeCut, review: Review) -> int | None:
        """The operation of the cut under way, if that is sure enough to raise an alarm on."""
        if (
            not (review.in_step and self.chances)
            or self.judge.damage
            or self.matcher.may_be_new_job
        ):
            return None
        return breaks.sure_place(signature, self.chances, cut)

    def _may_go_on(self, cut: WholeCut, air_s: float) -> bool:
        """A cut that dips below what shows comes in two pieces."""
        if not (self.signature and self.chances) or cut.fed or cut.is_blip:
            return False
        operation = self.signature.operations[self.chances.index(max(self.chances))]
        is_short = cut.length_s + air_s < operation.length_s - operation.slack_s
        is_like = cut.level < 2 * math.exp(operation.worn) * operation.profile.max() + cut.faintest
        return is_short and is_like and operation.may_dip(cut.length_s, air_s)

    def _finish(self, review: Review) -> None:
        cut, self.cut, signature = self.cut, None, self.signature
        if cut is None or not cut.load or math.isnan(cut.level):
            return
        if cut.is_blip:
            self.opening, self.blip_s = cut.opens, cut.after_s + cut.length_s
            return
        self.visit.add(cut)
        self.matcher.take(cut, self.chances, review)
        if self.signature is not signature:
            self.chances, self.overdue, self.blamed = [], None, None
        elif signature and self.blamed and self.begun > self.blamed[1]:
            self._distrust_if_cutting_on(signature, self.blamed[0], cut)

    def _distrust_if_cutting_on(self, signature: Signature, place: int, cut: WholeCut) -> None:
        """If the same part goes on at once, the edge was whole, and the operation is unreliable."""
        this, self.blamed = self.matcher.round, None
        is_next_part = cut.opens or (this.end_s == cut.end_s and this.last <= place)
        operation, *later = signature.operations[place : place + 2]
        # With no flag it may be the rest of the same cut.
        likely = later if cut.fed else [operation, *later]
        lightest = min((each.lightest_in_cut for each in likely), default=math.inf)
        spindle = max(each.spindle.load for each in signature.operations)
        is_loaded = cut.level > max(lightest, 2 * cut.faintest + spindle)
        if not is_next_part and cut.after_s < _NO_TIME_TO_CHANGE_S and is_loaded:
            operation.distrusted = _DISTRUSTED_ROUNDS

    def _miss_cuts(self, signature: Signature, air_s: float, review: Review) -> None:
        is_usual = self.opening and self.empty_visits
        if review.in_step and not (self.matcher.muddled or is_usual):
            due_s = breaks.due_in_visit_s(signature, self.opening, self.visit.cut_s)
            if due_s is not None and air_s >= due_s:
                what = "it did not cut" if self.opening else "its last cuts did not come"
                self._lose_load(what, review)

    def _lose_load(
        self, what: str, review: Review, place: int | None = None, cut: WholeCut | None = None
    ) -> None:
        """`cut` is the one that it went in, if any, and `place` its operation."""
        matcher, signature, self.overdue = self.matcher, self.signature, None
        if self.judge.damage or signature is None:
            return
        self.judge.report(Damage(load_gone=True), f"{what}. {_CHECK}", review)
        if matcher.round.closed:
            matcher.round = Round()
        matcher.round.is_broken, shown = True, Round(curves=dict(matcher.round.curves))
        if cut and place is not None:
            shown.show_unfinished(signature, place, cut)
            self.blamed = place, self.begun
        review.part_load = self.judge.part_load(signature, shown, review.edge)
        review.in_step = False
