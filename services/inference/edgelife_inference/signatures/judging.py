"""What a station's rounds say of the edge in it: how worn it is, and whether it is sound."""

import math

import numpy as np
from msgspec import Struct, field

from edgelife.messages import Finding, LoadTrend, PartLoad
from edgelife_inference.signatures import steps
from edgelife_inference.signatures.channels import Channels
from edgelife_inference.signatures.review import EdgeInCut, Review
from edgelife_inference.signatures.rounds import Round
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.trail import USUAL_SCATTER, Span, Trail
from edgelife_inference.signatures.wear import Wear
from edgelife_inference.signatures.whole_cut import Floats

_SETTLING_ROUNDS = 2
_LEAST_JUMP = 0.08
_STOCK = 0.12
"""If the other tools' loads have shifted by this much too, it is the stock."""
_ACCEPTED_AFTER = 10
"""Rounds after which a load that stays high is the edge's usual one."""
_INTO_JOB = 10
"""Rounds within which a drop may be another job's lighter load, and so is only asked about."""
_CHIPPED = "Check for a chipped edge."


class Damage(Struct, array_like=True):
    """A breakage that has been reported, and stands."""

    load_gone: bool
    sound_below: float | None = None
    """For a step up in load: where the load must come back to."""
    rounds: int = 0


class Judge(Struct):
    sensors: tuple[str, ...] = ()
    edge: str = ""
    tool: str = ""
    rounds: int = 0
    """Since the edge or the signature was last another."""
    since_s: float = 0.0
    """The odometer just before the end of the first of those."""
    jump: float = 0.0
    """By how much the load stepped up within the last round."""
    damage: Damage | None = None
    channels: Channels = field(default_factory=Channels)
    wear: Wear = field(default_factory=Wear)
    rises: bytes = b""
    """As a window carries them; empty until the edge has made a round."""
    cut_share: float = 1.0
    """Of a fresh edge's load, in the job of the latest round."""
    is_chipped: bool = False
    """A chip has been reported on this edge, so its load is no precedent for others."""

    @property
    def settling(self) -> bool:
        """The edge's own level in this job is not yet known."""
        return self.rounds < _SETTLING_ROUNDS

    def change_edge(self, edge: EdgeInCut) -> None:
        self.edge, self.tool, self.damage = edge.id, edge.tool, None
        self.rises, self.is_chipped = b"", False
        self.start_afresh()

    def start_afresh(self) -> None:
        self.rounds, self.jump, self.channels = 0, 0.0, Channels()

    def report(self, damage: Damage, message: str, review: Review) -> None:
        if self.damage is None:
            self.damage, review.finding = damage, Finding("breakage", message)
            self.is_chipped |= not damage.load_gone

    def take_cut(self, signature: Signature, against_recent: Floats, review: Review) -> None:
        is_armed = signature.is_proven and not self.settling
        if is_armed and (leap := self.channels.leapt(signature, against_recent)):
            name, what = self.sensors[leap[0] // 2], ("level", "ripple")[leap[0] % 2]
            message = f"the {what} of {name} is {leap[1]:.1f} times its signature's. {_CHIPPED}"
            self.report(Damage(load_gone=False), message, review)
        elif not self.channels.leaps:
            self.channels.learn_scatter(signature, against_recent)

    def take_round(self, signature: Signature, this: Round, review: Review) -> None:
        edge, logs = review.edge, signature.on_trail(this.logs)
        trail, load = self.follow(logs, this.end_s, review), float(logs[0])
        self.cut_share = signature.cut_share(self._fresh_load(signature, edge))
        review.part_load, shift = self.part_load(signature, this, edge), review.stock_shift
        self.since_s = self.since_s if self.rounds else this.end_s - 0.01
        jump, self.jump = self.jump, 0.0 if self.settling else this.jump
        span = self._span_in_job(signature, edge)
        odd_jump = _beyond_usual(jump, signature, this.doubt)
        step = steps.step_up(trail, span, odd_jump, this.doubt, self.cut_share, shift)
        self.rounds += 1
        if self.damage:
            self._recover(self.damage, load, review)
        elif step and signature.is_proven:
            message = f"its load has stepped up by {math.expm1(step):.0%}. {_CHIPPED}"
            sound_below = load - step * self.cut_share / 2
            self.report(Damage(False, sound_below), message, review)
        else:
            signature.learn_jump(jump)
        if signature.is_proven:
            usual = self.wear.usual_fresh(edge)
            review.drop = steps.drop(
                trail,
                span if signature.is_coarse else edge.span,
                None if usual is None else float(usual[0]),
                may_infer=shift > -_STOCK and (span == edge.span or self.rounds > _INTO_JOB),
                doubt=this.doubt,
            )

    def follow(self, logs: Floats, end_s: float, review: Review) -> Trail:
        """Adds a round, as the trail measures it."""
        trail, review.retell = self.wear.add(review.edge, end_s, logs, not self.damage), True
        if curve := self.wear.curve(review.edge):
            self.rises = np.expm1(curve.rise[1:].clip(-9.0, 9.0)).astype("<f4").tobytes()
        return trail

    def trend(self, edge: EdgeInCut, load_rise: float) -> LoadTrend | None:
        trend = self.wear.trend(edge, load_rise, self.cut_share)
        if self.is_chipped:
            self.wear.precedents.pop(self.edge, None)
        return trend

    def part_load(self, signature: Signature, this: Round, edge: EdgeInCut) -> PartLoad:
        trail = self.wear.trails.get(edge.tool)
        scatter = trail.scatter if trail else USUAL_SCATTER
        return this.part_load(signature, self._fresh_load(signature, edge), scatter)

    def _fresh_load(self, signature: Signature, edge: EdgeInCut) -> float:
        fresh = curve.fresh if (curve := self.wear.curve(edge)) else self.wear.usual_fresh(edge)
        return signature.load_anchor if fresh is None else float(fresh[0])

    def _span_in_job(self, signature: Signature, edge: EdgeInCut) -> Span:
        """Rounds of other jobs are on the trail only by estimate, so they can show no step."""
        began_in_job = self.since_s < edge.start_s + 2 * signature.length_s
        return edge.span if began_in_job else Span(self.since_s, known_age=False)

    def _recover(self, damage: Damage, load: float, review: Review) -> None:
        if review.finding:
            return
        damage.rounds += 1
        if damage.load_gone or (damage.sound_below is not None and load < damage.sound_below):
            review.finding = Finding("sound")
        elif damage.rounds < _ACCEPTED_AFTER:
            return
        self.damage, self.rounds = None, self.rounds * damage.load_gone


def _beyond_usual(jump: float, signature: Signature, doubt: float) -> float:
    """By how much a step within a round exceeds the usual ones; 0 unless it does so clearly."""
    is_clear = jump > max(_LEAST_JUMP, signature.usual_jump + 0.02) + doubt / 2
    return jump - signature.usual_jump if is_clear and not signature.is_coarse else 0.0
