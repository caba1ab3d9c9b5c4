"""One tool position: the edge in it, the one before, and the estimate that follows."""

from msgspec import Struct, field

from edgelife.messages import AlarmKind, Edge, Estimate, Interval, Record
from edgelife.plant import Tool
from edgelife.plant.schema import CHANGE_NOW_SHARE, CHANGE_SOON_SHARE
from edgelife.prior import Prior
from edgelife.units import spoken_duration
from edgelife_rul.alarms.watches import Watch
from edgelife_rul.estimating.life import Life
from edgelife_rul.estimating.pace import Pace


class ToolState(Struct):
    life: Life
    earlier: Life | None = None
    """Kept for an undo."""
    model: str = ""
    prior: Prior | None = None
    caveat: str = ""
    pace: Pace = field(default_factory=Pace)
    watches: dict[AlarmKind, Watch] = {}
    estimate: Estimate | None = None

    def hold(self, edge: Edge) -> None:
        """Makes `edge` the one in use: a new one, or the one before if that has come back."""
        if self.earlier and self.earlier.edge.id == edge.id:
            self.life, self.earlier = self.earlier, None
            self.life.edge, self.life.warned = edge, 0
        else:
            self.life, self.earlier = Life(edge), self.life
        self.caveat = ""

    def count_s(self, settings: Tool) -> float | None:
        if settings.life_parts and self.pace.per_part_s:
            by_parts_s = settings.life_parts * self.pace.per_part_s
            return min(by_parts_s, settings.life_s or by_parts_s)
        return settings.life_s

    def reckon(self, cause: Record, settings: Tool) -> Estimate:
        life = self.life
        method, rul_s, wear_um, note = life.outlook(self.prior, self.count_s(settings))
        notes = [each for each in (self.caveat, note) if each]
        if method == "none" and settings.life_parts:
            notes.append("its life is set in parts, but no whole part has been counted yet")
        if life.blind_s:
            notes.append(f"{spoken_duration(life.blind_s)} without signals is counted as cutting")
        if not life.edge.known_age:
            notes.append("this edge was already in use, so its age is a lower bound")
            if rul_s and method in ("count", "survival"):
                rul_s = Interval(rul_s.likely / 2, 0.0, rul_s.high)
        self.estimate = Estimate(
            cause.machine,
            cause.seq,
            cause.time_ns,
            life.edge,
            life.age_s,
            method,
            rul_s,
            wear_um,
            rul_s and self.pace.in_parts(rul_s),
            rul_s and self.pace.in_clock_time(rul_s),
            self.model,
            tuple(notes),
        )
        return self.estimate


def urgency(estimate: Estimate, settings: Tool) -> int:
    """1 when the cautious bound is within the lead time of change soon, and 2 of change now."""
    rul_s = estimate.rul_s
    if rul_s is None:
        return 0
    # For an edge of unknown age and no sensors the bound is always 0: all would alarm on day one.
    guessed = not estimate.edge.known_age and estimate.method in ("count", "survival")
    cautious_s = rul_s.likely if guessed else rul_s.low
    whole_s = estimate.age_s + rul_s.likely
    if cautious_s <= (settings.change_now_s or CHANGE_NOW_SHARE * whole_s):
        return 2
    return int(cautious_s <= (settings.change_soon_s or CHANGE_SOON_SHARE * whole_s))


def what_is_left(estimate: Estimate) -> str:
    """Such as "about 14 parts left (9 to 20)"."""
    if parts := estimate.parts:
        if parts.likely < 1:
            return "less than one part left"
        likely, low, high = int(parts.likely), int(parts.low), int(parts.high)
        noun = "part" if likely == 1 else "parts"
        return f"about {likely} {noun} left ({low} to {high})"
    assert estimate.rul_s
    left = estimate.rul_s
    bounds = f"{spoken_duration(left.low)} to {spoken_duration(left.high)}"
    return f"about {spoken_duration(left.likely)} of cutting left ({bounds})"
