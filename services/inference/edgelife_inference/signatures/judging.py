"""What a station's rounds say of the edge in it: how worn it is, and whether it is sound."""

import math
import statistics

from msgspec import Struct, field

from edgelife.messages import Finding, LoadTrend, PartLoad
from edgelife_inference.signatures.channels import Channels
from edgelife_inference.signatures.review import EdgeInCut, Review
from edgelife_inference.signatures.rounds import Round
from edgelife_inference.signatures.signature import Signature
from edgelife_inference.signatures.trail import Trail
from edgelife_inference.signatures.whole_cut import Floats

_MOST_SISTERS = 8
_FRESH_EDGES_KEPT = 6
_SETTLING_ROUNDS = 2
_LEAST_JUMP = 0.11
_STOCK = 0.12
"""If the other tools' loads have shifted by this much too, it is the stock."""
_ACCEPTED_AFTER = 10
"""Rounds after which a load that stays high is the edge's usual one."""
_DISTRUSTED_ROUNDS = 1000
_CHIPPED = "Check for a chipped edge."


class Damage(Struct, array_like=True):
    """A breakage that has been reported, and stands."""

    load_gone: bool
    sound_below: float | None = None
    """For a step up in load: where the load must come back to."""
    rounds: int = 0
    place: int | None = None
    """The operation that stopped short, or after which the rest did not come."""


class Judge(Struct):
    edge: str = ""
    tool: str = ""
    settling: int = 0
    """Rounds until the edge's own level is known."""
    jump: float = 0.0
    """By how much the load stepped up within the last round, if that was unusual."""
    damage: Damage | None = None
    channels: Channels = field(default_factory=Channels)
    trails: dict[str, Trail] = {}
    """By tool, since sisters wear apart."""
    fresh_loads: dict[str, float] = {}
    """By edge."""

    def change_edge(self, edge: EdgeInCut) -> None:
        self.edge, self.tool, self.damage = edge.id, edge.tool, None
        self.start_afresh()

    def start_afresh(self) -> None:
        self.settling, self.channels = _SETTLING_ROUNDS, Channels()

    def report(self, damage: Damage, message: str, review: Review) -> None:
        if self.damage is None:
            self.damage, review.finding = damage, Finding("breakage", message)

    def take_cut(
        self, signature: Signature, against_recent: Floats, sensors: tuple[str, ...], review: Review
    ) -> None:
        is_armed = signature.is_proven and not self.settling
        if is_armed and (leap := self.channels.leapt(signature, against_recent)):
            name, what = sensors[leap[0] // 2], ("level", "ripple")[leap[0] % 2]
            message = f"the {what} of {name} is {leap[1]:.1f} times its signature's. {_CHIPPED}"
            self.report(Damage(load_gone=False), message, review)
        elif not self.channels.leaps:
            self.channels.learn_scatter(signature, against_recent)

    def take_round(self, signature: Signature, this: Round, review: Review) -> None:
        edge, load = review.edge, this.load + signature.anchor
        trail = self.follow(load, this.end_s, review)
        jump, self.jump = self.jump, 0.0 if self.settling else _unusual_jump(signature, this)
        fresh, shift = self._fresh(edge, load), review.stock_shift
        is_fresh = edge.known_age and abs(load - fresh) < 0.1 + 2 * trail.scatter
        self.channels.take_round(signature, this.channels, load - fresh, is_fresh)
        review.part_load = this.part_load(signature, fresh, trail.scatter)
        is_armed = signature.is_proven and not self.settling
        step = trail.step_up(edge.start_s, jump, this.doubt) if is_armed else None
        self.settling = max(0, self.settling - 1)
        if self.damage:
            self._recover(self.damage, signature, load, review)
        elif step and shift < max(_STOCK, 0.6 * step):
            message = f"its load has stepped up by {math.expm1(step):.0%}. {_CHIPPED}"
            self.report(Damage(False, sound_below=load - step / 2), message, review)
        may_infer, usual = shift > -_STOCK, self._usual_fresh(edge)
        review.drop = trail.drop(edge.start_s, usual, edge.known_age, may_infer, this.doubt)

    def follow(self, load: float, end_s: float, review: Review) -> Trail:
        """Adds a round's load, as the trail measures it."""
        edge = review.edge
        trail = self.trails[edge.tool] = self.trails.pop(edge.tool, Trail())
        if len(self.trails) > _MOST_SISTERS:
            del self.trails[next(iter(self.trails))]
        trail.add(end_s, load, edge.start_s)
        if edge.known_age and (own := trail.own_fresh(edge.start_s)):
            self.fresh_loads[edge.id] = own[0]
            if len(self.fresh_loads) > _FRESH_EDGES_KEPT:
                del self.fresh_loads[next(iter(self.fresh_loads))]
        review.retell = True
        return trail

    def trend(self, edge: EdgeInCut) -> LoadTrend | None:
        trail = self.trails.get(edge.tool)
        return trail.trend(edge.start_s, self._usual_fresh(edge)) if trail else None

    def load_now(self, edge: EdgeInCut) -> float:
        """A job that is first met on a part-worn edge starts from this."""
        now = self.trails.get(edge.tool, Trail()).level(edge.start_s)
        return now[0] if now else self._usual_fresh(edge) or 0.0

    def part_load(self, signature: Signature, this: Round, edge: EdgeInCut) -> PartLoad:
        scatter = self.trails.get(edge.tool, Trail()).scatter
        return this.part_load(signature, self._fresh(edge, signature.anchor), scatter)

    def _recover(self, damage: Damage, signature: Signature, load: float, review: Review) -> None:
        if review.finding:
            return
        damage.rounds += 1
        if damage.load_gone or (damage.sound_below is not None and load < damage.sound_below):
            review.finding = Finding("sound")
            if damage.place is not None and damage.place < len(signature.operations):
                signature.operations[damage.place].distrusted = _DISTRUSTED_ROUNDS
        elif damage.rounds < _ACCEPTED_AFTER:
            return
        self.damage, self.settling = None, 0 if damage.load_gone else _SETTLING_ROUNDS

    def _fresh(self, edge: EdgeInCut, otherwise: float) -> float:
        fresh = self.trails.get(edge.tool, Trail()).fresh(edge.start_s, self._usual_fresh(edge))
        return fresh[0] if fresh else otherwise

    def _usual_fresh(self, edge: EdgeInCut) -> float | None:
        others = [load for each, load in self.fresh_loads.items() if each != edge.id]
        return statistics.median(others) if others else None


def _unusual_jump(signature: Signature, this: Round) -> float:
    """The step within the round, or 0 if it is like the usual ones, which it adds to."""
    jump, usual = this.jump, signature.usual_jump
    signature.usual_jump += max(0.05, 1 / (signature.rounds + 3)) * (
        min(jump, 2 * usual + 0.02) - usual
    )
    return jump if jump > max(_LEAST_JUMP, 2.3 * usual) + this.doubt / 3 else 0.0
