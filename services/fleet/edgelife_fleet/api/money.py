"""What edges cost, and what better timing or another grade would save."""

from typing import Annotated

from fastapi import APIRouter, Query

from edgelife.messages import SECOND_NS
from edgelife_fleet.api.archive import Ask
from edgelife_fleet.api.lookup import View
from edgelife_fleet.api.replies import Interval, Reply

_DAY_NS = 86_400 * SECOND_NS

router = APIRouter(tags=["Money"])


class TypeCost(Reply):
    """Amounts are None for a type with no price."""

    type: str
    edges: int
    overruns: int
    cut_s: float
    parts: float | None
    spent: float | None
    """On edges, on the time to change them, and on overruns."""
    per_part: float | None
    saved: Interval | None
    """Against changing at the count. It may be negative."""
    would_save: Interval | None
    """The same, had every edge been changed at its change-now alarm."""
    at_stake: float | None
    """What overruns and unused life cost."""


class GradeComparison(Reply):
    type: str
    grade: str
    usual: str
    """The grade that the type has used most in the job."""
    job: str
    lives: int
    usual_lives: int
    life_ratio: Interval
    cost_ratio: Interval | None
    better: str
    """Empty if luck could explain the difference."""


class Money(Reply):
    types: list[TypeCost]
    """The one to attack first leads."""
    grades: list[GradeComparison]
    currency: str


@router.get("/money")
async def money(ask: Ask, view: View, days: Annotated[int, Query(ge=1, le=3660)] = 30) -> Money:
    """Costs and savings by tool type, and grade against grade, over the last `days`."""
    now_ns = view.clock_ns()
    return Money.model_validate(await ask(lambda past: past.money(now_ns - days * _DAY_NS, now_ns)))
