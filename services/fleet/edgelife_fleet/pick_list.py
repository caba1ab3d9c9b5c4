"""Which edges fall due before a time on the clock, and how many fresh ones that will take."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from edgelife.messages import SECOND_NS, Estimate
from edgelife_fleet.view import MachineView


class Pick(NamedTuple):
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
        for estimate, _, needed in self.picks:
            totals[estimate.tool_type or f"{estimate.machine} {estimate.edge.tool}"] += needed
        return totals.most_common()


def pick_list(machines: Iterable[MachineView], before_ns: int) -> PickList:
    """A tool wears only while its machine works, so times count from the latest status."""
    picks, untimed = [], 0
    for machine in machines:
        ahead_s = (before_ns - machine.heard_ns) / SECOND_NS
        for each in machine.edges:
            if each.condition in ("breakage", "change_now"):
                picks.append(Pick(each, None, _needed(each, ahead_s)))
            elif each.parked:
                continue
            elif each.change_in_s is None or each.due_in_s is None or not machine.settings.live:
                untimed += 1
            elif each.due_in_s < ahead_s:
                due_ns = machine.heard_ns + round(each.due_in_s * SECOND_NS)
                picks.append(Pick(each, due_ns, _needed(each, ahead_s - each.due_in_s)))
    picks.sort(key=lambda pick: (pick.due_ns or 0, pick.estimate.urgency))
    return PickList(picks, untimed)


def _needed(estimate: Estimate, afterwards_s: float) -> int:
    """One for this change, and one for each whole life that fits into the time after it."""
    left, used = estimate.change_in_s, estimate.used or 0.0
    lasts_s = left.likely / (1 - used) if left and used < 1 and not estimate.parked else None
    return 1 + (int(max(0.0, afterwards_s) / lasts_s) if lasts_s else 0)
