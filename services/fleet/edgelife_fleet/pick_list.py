"""Which edges fall due before a time on the clock, and how many fresh ones that will take."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from edgelife.messages import SECOND_NS, Estimate
from edgelife_fleet.view import MachineView


class Pick(Struct, frozen=True, gc=False):
    estimate: Estimate
    due_ns: int | None
    """None for one that is to be changed now."""
    needed: int


class PickList(NamedTuple):
    picks: list[Pick]
    """Soonest first."""
    untimed: int

    def totals(self) -> list[tuple[str, int]]:
        """By tool type, the most needed first."""
        totals: Counter[str] = Counter()
        for pick in self.picks:
            each = pick.estimate
            totals[each.tool_type or f"{each.machine} {each.edge.tool}"] += pick.needed
        return totals.most_common()


def pick_list(machines: Iterable[MachineView], before_ns: int) -> PickList:
    """A tool wears only while its machine works, so times count from the latest status."""
    now, later, untimed = [], [], 0
    for machine in machines:
        ahead_s, live = (before_ns - machine.heard_ns) / SECOND_NS, machine.settings.live
        for each in machine.edges:
            if each.condition in ("breakage", "change_now"):
                now.append(Pick(each, None, _needed(each, ahead_s)))
            elif each.parked:
                continue
            elif each.change_in_s is None or each.due_in_s is None or not live:
                untimed += 1
            elif each.due_in_s < ahead_s:
                due_ns = machine.heard_ns + round(each.due_in_s * SECOND_NS)
                later.append(Pick(each, due_ns, _needed(each, ahead_s - each.due_in_s)))
    now.sort(key=attrgetter("estimate.urgency"))
    return PickList(now + sorted(later, key=attrgetter("due_ns")), untimed)


def _needed(estimate: Estimate, afterwards_s: float) -> int:
    """One for this change, and one for each whole life that fits into the time after it."""
    lasts_s = None if estimate.parked else estimate.fresh_lasts_s
    return 1 + (int(max(0.0, afterwards_s) / lasts_s) if lasts_s else 0)
