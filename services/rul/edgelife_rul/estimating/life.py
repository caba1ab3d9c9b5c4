"""One edge's life so far, and the best method there is for saying how much is left."""

from typing import NamedTuple

from msgspec import Struct, field

from edgelife.messages import Edge, Interval, Method
from edgelife.plant import Tool
from edgelife.prior import Prior
from edgelife_rul.estimating.belief import Belief
from edgelife_rul.estimating.load import LoadRise

_GUESSED_LOG_SD = 0.5
_TELLING_RISE = 0.25
"""The share of the worn-out rise below which the load says too little to project."""
_LONGEST_S = 1e9


class Outlook(NamedTuple):
    method: Method
    rul_s: Interval | None
    wear_um: float | None = None
    note: str = ""


class Life(Struct):
    edge: Edge
    age_s: float = 0.0
    belief: Belief = field(default_factory=Belief)
    load: LoadRise = field(default_factory=LoadRise)
    load_end_s: float | None = None
    """The age at which the load will have risen to the tool's limit."""
    sensed: bool = False
    """A model has spoken of this edge."""
    withheld: bool = False
    """It has since been kept from speaking, so the estimate is counting down by age."""
    inspected_prior: Prior | None = None
    """Stands in for a model's prior, once the edge has been inspected without one."""
    blind_s: float = 0.0
    warned: int = 0
    """How many of the two wear alarms have been raised. They latch until the edge is changed."""

    def take_load(self, load: float, conditions: dict[str, float], tool: Tool) -> None:
        self.load.take(load, conditions)
        # Wear never heals, so a load that falls back does not lengthen the life.
        used = self.load.highest / tool.load_rise
        if used > _TELLING_RISE and self.load.rise > 0.9 * self.load.highest:
            self.load_end_s = self.age_s / used

    def inspect(
        self, age_s: float, wear_um: float, prior: Prior | None, tool: Tool, count_s: float | None
    ) -> None:
        if prior is None and self.inspected_prior is None and tool.limit_um:
            life_s = count_s or (age_s * tool.limit_um / wear_um if wear_um else 0.0)
            if life_s:
                self.inspected_prior = Prior(
                    tool.limit_um, life_s, _GUESSED_LOG_SD, calibrated=False
                )
        if prior := prior or self.inspected_prior:
            self.belief.inspect(age_s, wear_um, prior)

    def outlook(self, prior: Prior | None, count_s: float | None) -> Outlook:
        if believed := prior or self.inspected_prior:
            speaking = self.sensed and not self.withheld
            return Outlook(
                "inspection" if prior is None else "model" if speaking else "survival",
                self.belief.remaining_s(self.age_s, believed),
                self.belief.wear_um(self.age_s, believed),
                "" if believed.calibrated else "too few lives are known to check this interval",
            )
        # With no model, the load may cut today's count short, but is not trusted to extend it.
        if self.load_end_s and self.load_end_s < (count_s or _LONGEST_S):
            left_s = max(0.0, self.load_end_s - self.age_s)
            return Outlook("load", Interval(left_s, left_s / 2, left_s * 2 + self.age_s / 2))
        if count_s:
            # The plant chose its count to be safe, so the count is the cautious bound too.
            left_s = max(0.0, count_s - self.age_s)
            return Outlook("count", Interval(left_s, left_s, left_s + count_s))
        return Outlook("none", None)
