"""What is believed of the edge in a tool, and the best method there is for saying what is left.

It follows from the edge's story, its age, and the forecasts heard while it was in use.
"""

from typing import NamedTuple

from msgspec import Struct, field

from edgelife.messages import Edge, Interval, Method, Reading, Story
from edgelife.prior import Prior
from edgelife_rul.estimating.belief import Belief, Residual
from edgelife_rul.estimating.count import CountLeft
from edgelife_rul.estimating.load import left_by_load

_GUESSED_LOG_SD = 0.5
_NEAR_END = 0.25
"""Of an edge's age. Until then, the load does not overrule a model that reads the sensors."""


class Outlook(NamedTuple):
    method: Method
    rul_s: Interval | None
    wear_um: float | None = None
    note: str = ""


class EdgeInUse(Struct):
    story: Story
    age_s: float = 0.0
    belief: Belief = field(default_factory=Belief)
    residuals: dict[str, Residual] = {}
    """By reading, how it compared with the forecasts of its time."""
    reading: Reading | None = None
    """The one that the belief goes by."""
    inspected_prior: Prior | None = None
    """Stands in for a model's prior, if the edge has been inspected without one."""
    sensed: bool = False
    """A model has spoken of this edge."""
    withheld: bool = False
    """It has since been kept from speaking, so the estimate is counting down by age."""

    @property
    def edge(self) -> Edge:
        return self.story.edge

    def go_by(self, reading: Reading | None, prior: Prior | None, count: CountLeft) -> None:
        """Rebuilds the belief on the latest reading that stands, leaving no trace of any other."""
        unchanged, self.reading, self.inspected_prior = reading == self.reading, reading, None
        if prior is None or not self.sensed:
            self.belief, self.residuals, self.sensed = Belief(), {}, False
        elif unchanged:
            return
        if reading is None:
            if prior:
                self.belief.go_by(None, prior)
            return
        wear_um, limit_um = max(reading.flutes_um), self.story.settings.limit_um
        if prior is None and limit_um:
            by_wear_s = reading.age_s * limit_um / wear_um if wear_um else 0.0
            by_count_s = None if count.left_s is None else self.age_s + count.left_s
            if life_s := max(0.0, by_count_s or by_wear_s) or float(wear_um >= limit_um):
                prior = Prior(limit_um, life_s, _GUESSED_LOG_SD, calibrated=False)
                self.inspected_prior = prior
        if prior:
            self._inspect(reading, prior)

    def outlook(self, prior: Prior | None, count: CountLeft) -> Outlook:
        """The load may cut a count or a model short, but is not trusted to extend either."""
        other = self._without_load(prior, count)
        left = left_by_load(self.story.load, self.age_s)
        if left is None or other.method == "inspection":
            return other
        if other.method == "model" and left.low > _NEAR_END * self.age_s:
            return other
        if other.rul_s and (left.likely >= other.rul_s.likely or left.low >= other.rul_s.low):
            return other
        return Outlook("load", left, other.wear_um)

    def _without_load(self, prior: Prior | None, count: CountLeft) -> Outlook:
        if believed := prior or self.inspected_prior:
            speaking = self.sensed and not self.withheld
            left = self.belief.remaining_s(self.age_s, believed)
            return Outlook(
                "inspection" if prior is None else "model" if speaking else "survival",
                left if prior else _as_safe_as(count, left),
                self.belief.wear_um(self.age_s, believed),
                "" if believed.calibrated else "too few lives are known to check this interval",
            )
        if count.left_s is not None:
            return Outlook("count", by_count(count.left_s, count.whole_s))
        return Outlook("none", None)

    def _inspect(self, reading: Reading, prior: Prior) -> None:
        if (known := self.residuals.get(reading.id)) and known.age_s == reading.age_s:
            self.belief.go_by(known, prior)
            return
        self.belief.reading = None
        self.belief.inspect(reading.age_s, max(reading.flutes_um), prior)
        if self.sensed and self.belief.reading:
            recent = list(self.residuals.items())[-20:]
            self.residuals = dict(recent) | {reading.id: self.belief.reading}


def _as_safe_as(count: CountLeft, left: Interval) -> Interval:
    """A reading that bears the count out must not bring the alarms on sooner than the count."""
    if not (count.left_s and count.left_s > 0):
        return left
    low = min(count.left_s, left.likely**2 / count.left_s)
    return Interval(left.likely, max(left.low, low), left.high)


def by_count(left: float, whole: float | None) -> Interval:
    """The plant chose its count to be safe, so the count is the cautious bound too."""
    left = max(0.0, left)
    return Interval(left, left, left + (whole or 0.0))
