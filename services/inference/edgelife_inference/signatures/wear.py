"""How worn the edges in one station are: each tool's trail, and what a fresh edge is like."""

import math
from typing import TypeVar

import numpy as np
from msgspec import Struct

from edgelife.messages import LARGEST, LoadTrend
from edgelife_inference.signatures.life_used import Precedent, life_used
from edgelife_inference.signatures.review import EdgeInCut
from edgelife_inference.signatures.trail import Trail
from edgelife_inference.signatures.wear_curve import Course, WearCurve, fresh_variance_after
from edgelife_inference.signatures.whole_cut import Floats

_Kept = TypeVar("_Kept")
_MOST_SISTERS = 8
_FRESH_EDGES_KEPT = 6
_FEWEST_ROUNDS, _FEWEST_TO_TEACH = 3, 8
_WORTH_TELLING = 0.3
"""Of a worn edge's rise. Less says nothing of the life, and is not worth the work."""


class Wear(Struct):
    trails: dict[str, Trail] = {}
    """By tool, since sisters wear apart."""
    fresh: dict[str, list[float]] = {}
    """By edge: a row of its trail as it was when new."""
    precedents: dict[str, Precedent] = {}
    """By edge."""

    def add(self, edge: EdgeInCut, end_s: float, values: Floats, is_sound: bool = True) -> Trail:
        trail = self.trails[edge.tool] = self.trails.pop(edge.tool, Trail())
        if len(self.trails) > _MOST_SISTERS:
            del self.trails[next(iter(self.trails))]
        trail.add(end_s, values, edge.start_s)
        if is_sound:
            trail.learn_scatter(edge.start_s)
        own = trail.curve(edge.span)
        if own and edge.known_age and own.covariance[0] < (2 * trail.scatter) ** 2:
            _keep(self.fresh, edge, own.fresh.tolist())
        return trail

    def usual_fresh(self, edge: EdgeInCut) -> Floats | None:
        """Of the station's other edges."""
        others = [row for each, row in self.fresh.items() if each != edge.id]
        if not others:
            return None
        ranked = np.sort(others, axis=0)
        middle: Floats = (ranked[len(others) // 2] + ranked[(len(others) - 1) // 2]) / 2
        return middle

    def curve(self, edge: EdgeInCut) -> WearCurve | None:
        """The edge's own, drawn toward the usual fresh edge. None until it has made a round."""
        trail = self.trails.get(edge.tool)
        own, usual = trail and trail.curve(edge.span), self.usual_fresh(edge)
        if not own or usual is None:
            return own or None
        variance = fresh_variance_after(len(self.fresh))
        return own.given_fresh(usual, variance) if edge.known_age else own.risen_from(usual)

    def now(self, edge: EdgeInCut) -> list[float]:
        """A job that is first met on a part-worn edge starts from this; empty if nothing tells."""
        now = curve.now if (curve := self.curve(edge)) else self.usual_fresh(edge)
        return [] if now is None else now.tolist()

    def trend(self, edge: EdgeInCut, load_rise: float, cut_share: float) -> LoadTrend | None:
        """`cut_share` of a fresh edge's load is the cut's, and the rest does not rise."""
        worn_rise, curve = round(load_rise * cut_share, 2) or 0.01, self.curve(edge)
        if curve is None or curve.course.rounds < _FEWEST_ROUNDS:
            return None
        if curve.rise[0] < _WORTH_TELLING * math.log1p(worn_rise):
            return None
        others = [precedent for each, precedent in self.precedents.items() if each != edge.id]
        life = life_used(curve.course, worn_rise, edge.known_age, others)
        if edge.known_age and _may_teach(curve.course):
            _keep(self.precedents, edge, life.precedent)
        life_s = min(life.life_s, LARGEST)
        return LoadTrend(curve.course.age_s, life.rise / cut_share, life.used, life_s)


def _may_teach(course: Course) -> bool:
    """Not just after a drop, since those rounds may be of an edge that no one has entered."""
    loads: list[float] = course.loads[-_FEWEST_TO_TEACH:].tolist()
    return len(loads) == _FEWEST_TO_TEACH and loads[-1] > sum(loads[:3]) / 3 - 0.12


def _keep(by_edge: dict[str, _Kept], edge: EdgeInCut, value: _Kept) -> None:
    by_edge[edge.id] = value
    if len(by_edge) > _FRESH_EDGES_KEPT:
        del by_edge[next(iter(by_edge))]
