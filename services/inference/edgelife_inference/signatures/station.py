"""Follows the cuts of one station's tools: learns their signatures, and judges them by those."""

import math

import numpy as np
from msgspec import Struct, field

from edgelife.messages import Cut, Finding, LoadTrend
from edgelife_inference.signatures import breaks, learning, placing
from edgelife_inference.signatures.channels import Channels
from edgelife_inference.signatures.review import EdgeInCut, Review
from edgelife_inference.signatures.rounds import Round
from edgelife_inference.signatures.signature import Comparison, Signature
from edgelife_inference.signatures.trail import Trail
from edgelife_inference.signatures.whole_cut import Floats, WholeCut

_MOST_SIGNATURES = 24
_MOST_SISTERS = 8
_FRESH_EDGES_KEPT = 6
_SURE = 0.8
_ARMED_ROUNDS = 3
_TELLING = -1.0, 1.5
"""The logarithms of the least and greatest load, over that of late, that say anything of wear."""
_STOCK = 0.12
"""If the other tools' loads have shifted by this much too, it is the stock."""
_ACCEPTED_AFTER = 10
"""Rounds after which a load that stays high is the edge's usual one."""
_CHECK = "Check for a broken edge or a missing part."


class Station(Struct):
    signatures: list[Signature] = []
    """The one in use, if any, comes last."""
    known: bool = False
    job: str = ""
    sensors: tuple[str, ...] = ()
    marked: bool = False
    unplaced: list[WholeCut] = []
    """The cuts since the last sound round, from which a signature may have to be learned."""
    strays: int = 0

    opening: bool = True
    blip_s: float = 0.0
    """Time that passed in and before blips, which counts as air."""
    cut: WholeCut | None = None
    """Under way, or ended short and perhaps about to go on."""
    ended: bool = False
    chances: list[float] = []
    overdue: breaks.Overdue | None = None
    round: Round = field(default_factory=Round)
    empty_visits: bool = False
    """The program has called the tool without cutting."""

    edge: str = ""
    tool: str = ""
    settling: int = 0
    """Rounds until the edge's own level is known."""
    tail: float = 0.0
    channels: Channels = field(default_factory=Channels)
    broken: int | None = None
    """Rounds since a breakage was found."""
    chipped_from: float | None = None
    trails: dict[str, Trail] = {}
    fresh_loads: dict[str, float] = {}
    """By edge."""

    def begin(self, review: Review, sensors: tuple[str, ...] | None) -> None:
        """Takes note of the job and the edge, before each window."""
        is_rewired = sensors is not None and sensors != self.sensors
        if is_rewired:
            self.signatures, self.sensors = [], sensors or ()
        if is_rewired or review.job != self.job:
            self.job, self.unplaced, self.cut = review.job, [], None
            found = [each for each in self.signatures if each.job == review.job]
            self._use(found[-1] if found else None, review)
        if review.edge.id != self.edge:
            self.edge, self.tool, self.settling = review.edge.id, review.edge.tool, 2
            self.channels, self.broken, self.chipped_from = Channels(), None, None
            self.overdue = None

    def relearn(self) -> None:
        self.signatures = [each for each in self.signatures if each.job != self.job]
        self.known, self.unplaced, self.cut, self.broken = False, [], None, None

    def take(self, piece: Cut, end_s: float, review: Review) -> None:
        if not piece.at_s:
            self._start(piece, review)
        if (cut := self.cut) is None or self.ended:
            return
        cut.extend(piece, end_s)
        place = self._expected(review)
        if place is not None and cut.fed and piece.load:
            if breaks.feeds_unloaded(self.signatures[-1].operations[place], cut):
                self._break(f"the machine is feeding but the load has gone. {_CHECK}", review)
        if piece.ended:
            self.ended = True
            signature = self.signatures[-1] if self.known and not cut.fed else None
            if signature and place is not None:
                self.overdue = breaks.stopped_short(signature, place, cut)
            if not (signature and self._may_go_on(cut, 0.15)):
                self._finish(review)

    def wait(self, air_s: float, stopped: bool, review: Review) -> None:
        """The tool has been in air for so long."""
        if stopped:
            self.overdue = None
        if self.overdue and air_s >= self.overdue.air_s:
            how = "leapt and then went" if self.overdue.spiked else "went"
            self._break(f"the load {how} before the cut was over. {_CHECK}", review)
        if self.cut and self.ended and not self._may_go_on(self.cut, air_s):
            self._finish(review)

    def end_visit(self, air_s: float, review: Review) -> None:
        """The tool was changed, or a part finished, after so long in air with the spindle on."""
        if self.cut and not self.ended:
            self.take(Cut(self.cut.length_s, 0.0, ended=True), self.cut.end_s, review)
        self.wait(air_s, False, review)
        self._finish(review)
        self.marked |= bool(self.unplaced or self.known)
        if self.known and not self.signatures[-1].marked:
            self.signatures.pop()
            self._use(None, review)
        elif self.known:
            self._miss_cuts(air_s, review)
        elif self.opening:
            self.empty_visits |= bool(self.unplaced) and air_s > 1
        else:
            self._learn(review)
        self.opening, self.overdue, self.blip_s = True, None, 0.0

    def interrupt(self) -> None:
        """Signals were lost, so the cut under way says nothing."""
        self.cut = self.overdue = None

    def take_row(self, load: float, end_s: float, review: Review) -> None:
        """A table's row stands for a whole steady cut, and its conditions for the job."""
        if not self.known:
            cut = WholeCut(0.0, False, False, 0, 0.0, 1.0, np.float32(load).tobytes())
            self._adopt(Signature.of(self.job, [cut], False), review)
        signature = self.signatures[-1]
        self._follow(math.log(load / signature.operations[0].level), end_s, review)

    def trend(self, edge: EdgeInCut) -> LoadTrend | None:
        trail = self.trails.get(edge.tool)
        return trail and trail.trend(edge.start_s, self._usual_fresh(edge))

    def _start(self, piece: Cut, review: Review) -> None:
        if self.cut and self.ended and self._may_go_on(self.cut, piece.after_s):
            self.cut.bridge(piece.after_s)
            self.ended, self.overdue = False, None
            return
        if self.overdue and piece.after_s >= self.overdue.air_s:
            self.wait(piece.after_s, False, review)
        if self.ended:
            self._finish(review)
        self.cut, self.ended, self.overdue = WholeCut.begun_by(piece, self.opening), False, None
        self.cut.after_s += self.blip_s
        self.opening, self.blip_s = False, 0.0
        self.chances = placing.chances_before(self.signatures[-1], self.cut) if self.known else []

    def _expected(self, review: Review) -> int | None:
        """The operation of the cut under way, if that is sure enough to raise an alarm on."""
        if (
            not (self.known and self.chances and review.in_step and self.cut)
            or self.broken is not None
        ):
            return None
        signature, place = self.signatures[-1], self.chances.index(max(self.chances))
        operation = signature.operations[place]
        # After a long stop, the machine may have been set up for another job.
        paused = self.cut.after_s > 3 * operation.after_s + 120
        sure = self.chances[place] > _SURE and breaks.is_dependable(operation)
        return place if sure and not paused and signature.rounds >= _ARMED_ROUNDS else None

    def _may_go_on(self, cut: WholeCut, air_s: float) -> bool:
        """A cut that dips below what shows comes in two pieces."""
        if not (self.known and self.chances):
            return False
        operation = self.signatures[-1].operations[self.chances.index(max(self.chances))]
        is_real = not cut.fed and not cut.is_blip
        return is_real and cut.length_s + air_s < operation.length_s - operation.slack_s

    def _finish(self, review: Review) -> None:
        cut, self.cut = self.cut, None
        if cut is None or not cut.load or math.isnan(cut.level):
            return
        if cut.is_blip:
            self.opening, self.blip_s = cut.opens, cut.after_s + cut.length_s
            return
        review.retell |= not (self.known or self.unplaced)
        self.unplaced.append(cut)
        if len(self.unplaced) > learning.MOST_CUTS:
            del self.unplaced[: learning.MOST_CUTS // 4]
            self.marked = any(each.opens for each in self.unplaced)
        if self.known and self.chances:
            self._place(cut, self.chances, review)
        if not self.known:
            self._recognise(review)
        if not (self.known or self.marked) and not len(self.unplaced) % (
            1 + len(self.unplaced) // 40
        ):
            self._learn(review)

    def _place(self, cut: WholeCut, chances: list[float], review: Review) -> None:
        signature = self.signatures[-1]
        place = placing.place(signature, cut, chances)
        if place is None:
            self._stray(cut, review)
            return
        if place <= self.round.last:
            self._close_round(review)
            self.round = Round()
        operation, this = signature.operations[place], self.round
        curve = cut.profile(len(operation.profile))
        this.last, this.end_s, this.curves[place] = place, cut.end_s, curve.astype("f4").tobytes()
        comparison = operation.compare(curve)
        if not operation.is_plain:
            operation.learn(cut, curve, min(max(comparison.load, -1.0), 1.0), False)
        elif _TELLING[0] < comparison.load - operation.worn < _TELLING[1]:
            review.in_step = True
            if (
                self.broken is None
                or self.chipped_from is not None
                or place == 0
                or this.comparisons
            ):
                self._judge_channels(place, cut, curve, comparison, review)
        elif self.broken is None:
            self._stray(cut, review)
        if place >= signature.last_sure:
            self._close_round(review)

    def _judge_channels(
        self, place: int, cut: WholeCut, curve: Floats, comparison: Comparison, review: Review
    ) -> None:
        signature = self.signatures[-1]
        operation = signature.operations[place]
        is_new = self.settling > 1 or not operation.cuts
        against_first, against_recent = operation.learn(cut, curve, comparison.load, is_new)
        self.round.add(comparison, against_first)
        if is_new or operation.cuts < 2:
            return
        if signature.rounds >= _ARMED_ROUNDS and not self.settling:
            if leap := self.channels.leapt(signature, against_recent):
                name, what = self.sensors[leap[0] // 2], ("level", "ripple")[leap[0] % 2]
                message = f"the {what} of {name} is {leap[1]:.1f} times its signature's"
                self._break(f"{message}. Check for a chipped edge.", review, chipped=True)
        if not self.channels.leaps:
            self.channels.learn_scatter(signature, against_recent)

    def _stray(self, cut: WholeCut, review: Review) -> None:
        if not (cut.fed or (cut.level > 2 * cut.faintest and cut.length_s > 0.25)):
            return
        review.in_step = False
        self.strays += self.broken is None
        if self.strays > max(2, min(len(self.signatures[-1].operations), 8)):
            message = "its cuts no longer match their signature, so a new one is being learned"
            review.finding = review.finding or Finding("unmatched", message)
            self._use(None, review)

    def _miss_cuts(self, air_s: float, review: Review) -> None:
        signature = self.signatures[-1]
        last = signature.following.index(max(signature.following))
        due_s = breaks.next_due_s(signature, last, self.opening)
        sure = signature.following[last] > _SURE and review.in_step
        fed = bool(self.unplaced and self.unplaced[-1].fed) or self.chances == []
        if due_s is None or air_s < due_s or fed or not sure or self.broken is not None:
            return
        if signature.rounds >= _ARMED_ROUNDS and not (self.opening and self.empty_visits):
            which = "it did not cut" if self.opening else "its last cuts did not come"
            self._break(f"{which}. {_CHECK}", review)

    def _close_round(self, review: Review) -> None:
        signature, this = self.signatures[-1], self.round
        if this.closed or not this.curves:
            return
        this.closed = True
        operations = signature.operations
        placed_s = sum(operations[place].length_s for place in this.curves)
        if placed_s < 0.5 * sum(each.length_s * each.seen for each in operations):
            return
        review.parts += signature.is_part
        plain = [
            place for place, each in enumerate(operations) if each.is_plain and each.seen > 0.8
        ]
        is_whole = len(this.comparisons) >= len(plain)
        if self.broken is not None and self.chipped_from is None and not is_whole:
            return
        signature.rounds += 1
        self.unplaced, self.strays = self.unplaced[-1:], 0
        for place, operation in enumerate(operations):
            weight = max(0.05, 1 / (signature.rounds + 1))
            operation.seen += weight * ((place in this.curves) - operation.seen)
        if this.weight and len(this.comparisons) >= len(plain) / 2:
            self._judge_round(review)

    def _judge_round(self, review: Review) -> None:
        signature, this, edge = self.signatures[-1], self.round, review.edge
        trail = self._follow(this.load, this.end_s, review)
        usual = self._usual_fresh(edge)
        load, tail_before, self.tail = this.load + signature.anchor, self.tail, this.tail
        fresh = (trail.fresh(edge.start_s, usual) or (load,))[0]
        is_fresh = edge.known_age and abs(load - fresh) < 0.1 + 2 * trail.scatter
        is_first = not signature.fresh_channels
        self.channels.take_round(signature, this.channels, is_first * (load - fresh), is_fresh)
        review.part_load = this.part_load(signature, fresh, trail.scatter)
        shift = review.stock_shift
        if self.broken is not None:
            self._recover(load, review)
        elif not self.settling and signature.rounds > _ARMED_ROUNDS and shift < _STOCK:
            if step := trail.step_up(edge.start_s, tail_before + signature.anchor):
                message = f"its load has stepped up by {math.expm1(step):.0%} and stayed there"
                self._break(f"{message}. Check for a chipped edge.", review, chipped=True)
                self.chipped_from = load - step / 2
        self.settling = max(0, self.settling - 1)
        if drop := trail.drop(edge.start_s, usual, edge.known_age):
            review.drop = drop = drop._replace(is_plain=drop.is_plain and shift > -_STOCK)
            if drop.is_plain or this.end_s - drop.at_s > 5 * sum(
                each.length_s for each in signature.operations
            ):
                trail.judged_s = drop.at_s
            else:
                review.drop = None

    def _follow(self, load: float, end_s: float, review: Review) -> Trail:
        edge = review.edge
        trail = self.trails[edge.tool] = self.trails.pop(edge.tool, None) or Trail()
        if len(self.trails) > _MOST_SISTERS:
            del self.trails[next(iter(self.trails))]
        trail.add(end_s, load + self.signatures[-1].anchor, edge.start_s)
        if edge.known_age and (own := trail.own_fresh(edge.start_s)):
            self.fresh_loads[edge.id] = own[0]
            if len(self.fresh_loads) > _FRESH_EDGES_KEPT:
                del self.fresh_loads[next(iter(self.fresh_loads))]
        review.retell = True
        return trail

    def _recover(self, load: float, review: Review) -> None:
        assert self.broken is not None
        self.broken += 1
        if review.finding and review.finding.kind == "breakage":
            return
        if self.chipped_from is None or load < self.chipped_from:
            review.finding = Finding("sound")
        elif self.broken < _ACCEPTED_AFTER:
            return
        self.broken, self.chipped_from, self.settling = None, None, 2

    def _break(self, message: str, review: Review, chipped: bool = False) -> None:
        self.overdue = None
        if self.broken is not None:
            return
        self.broken, self.chipped_from = 0, -math.inf if chipped else None
        review.finding, review.in_step = Finding("breakage", message), chipped
        if not chipped:
            self._show_break(review)

    def _show_break(self, review: Review) -> None:
        signature, trail = self.signatures[-1], self.trails.get(review.edge.tool, Trail())
        this = Round() if self.round.closed else Round(curves=dict(self.round.curves))
        if self.cut and self.chances:
            place = self.chances.index(max(self.chances))
            operation = signature.operations[place]
            shown = WholeCut(0.0, False, False, 0, 0.0, self.cut.length_s, self.cut.load)
            shown.bridge(max(0.0, operation.length_s - shown.length_s))
            this.curves[place] = shown.profile(len(operation.profile)).astype("f4").tobytes()
        fresh = trail.fresh(review.edge.start_s, self._usual_fresh(review.edge))
        review.part_load = this.part_load(
            signature, (fresh or (signature.anchor,))[0], trail.scatter
        )

    def shift(self, review: Review) -> float | None:
        is_alongside = self.known and self.job == review.job and self.tool != review.edge.tool
        return self.trails[self.tool].shift() if is_alongside and self.tool in self.trails else None

    @property
    def is_learning(self) -> bool:
        return not self.known and bool(self.unplaced)

    @property
    def rises(self) -> bytes:
        """Each channel's level and ripple over a fresh edge's; empty with no signature."""
        return self.channels.rises or bytes(8 * len(self.sensors) * self.known)

    def _usual_fresh(self, edge: EdgeInCut) -> float | None:
        others = [load for each, load in self.fresh_loads.items() if each != edge.id]
        return float(np.median(others)) if others else None

    def _recognise(self, review: Review) -> None:
        """A job may come back under no name of its own."""
        for signature in reversed(self.signatures):
            if signature.job == self.job and placing.recognises(signature, self.unplaced[-12:]):
                self._use(signature, review)
                return

    def _learn(self, review: Review) -> None:
        cuts = self.unplaced
        if (typical := learning.find_round(cuts, self.marked)) is None:
            return
        signature = Signature.of(self.job, typical, self.marked)
        self._adopt(signature, review)
        quiet = Review(review.edge, review.job, {}, False)
        for cut in cuts:
            self.strays = -len(cuts)
            self._place(cut, placing.chances_before(signature, cut), quiet)
        self.strays, self.broken, self.chipped_from = 0, None, None
        review.parts, review.part_load = review.parts + quiet.parts, quiet.part_load
        review.in_step = quiet.in_step

    def _adopt(self, signature: Signature, review: Review) -> None:
        """A job that is first met on a part-worn edge takes the wear so far to be there."""
        edge, trail = review.edge, self.trails.get(review.edge.tool)
        now = trail and trail.level(edge.start_s)
        signature.anchor = now[0] if now else self._usual_fresh(edge) or 0.0
        self.signatures = [*self.signatures[1 - _MOST_SIGNATURES :], signature]
        self._use(signature, review)

    def _use(self, signature: Signature | None, review: Review) -> None:
        if signature:
            others = [each for each in self.signatures if each is not signature]
            self.signatures = [*others, signature]
            signature.following = [1 / len(signature.operations)] * len(signature.operations)
        self.known, self.strays, self.chances, self.overdue = bool(signature), 0, [], None
        self.round, self.channels, self.settling = Round(), Channels(), 2
        review.retell, review.in_step = True, False
