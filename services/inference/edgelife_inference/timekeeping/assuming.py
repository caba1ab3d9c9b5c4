"""What each edge is assumed to have done in an outage: the most that it can have."""

import math

from edgelife.messages import SECOND_NS, Window
from edgelife.tooling.ids import station_of
from edgelife_inference.edges import counting
from edgelife_inference.edges.ledger import Ledger
from edgelife_inference.edges.odometer import Work
from edgelife_inference.edges.tools import Tools
from edgelife_inference.edges.working import Working
from edgelife_inference.timekeeping.outages import Outage

LONGEST_GUESS_S = 15 * 60.0
"""With no counter, a longer outage may be a night off or a shift's work, and ages become unknown.

To assume the shift's work would wear out every edge on the board each Monday.
"""
_LATELY_NS = 3600 * SECOND_NS


def account_for(outage: Outage, window: Window, tools: Tools, working: Working) -> str:
    """`window` is the first that is seen again. Returns what was assumed, in words."""
    parts = None
    if window.parts is not None and working.parts is not None:
        parts = working.count_to(window.parts)
    is_working = bool(window.running or window.cut_s)
    assumed = unknown = False
    for ledger in _at_work(tools, {tools.job, working.job_of(window.program, tools)}):
        before = outage.readings.get(ledger.tool, Work())
        credited = ledger.odometer.reading.since(before)
        cut_s = _missed_s(outage, ledger, credited.cut_s, parts, is_working, window.start_ns)
        made = 0 if ledger.counter else max(0, (parts or 0) - int(credited.parts))
        if cut_s != 0 or made:
            tools.tell(ledger, _assume(ledger, outage, cut_s, made, window.start_ns))
            assumed, unknown = assumed or bool(cut_s), unknown or cut_s is None
    if unknown:
        return "The edges may have cut meanwhile, so their ages are no longer known"
    if parts:
        return f"The control counted {parts} {'part' if parts == 1 else 'parts'} meanwhile"
    return "The edges are assumed to have gone on cutting" if assumed else ""


def _at_work(tools: Tools, jobs: set[str]) -> list[Ledger]:
    """The tools that these jobs have lately used. Of sisters, that is the last one used."""
    found: dict[tuple[str, str], Ledger] = {}
    newest_ns: dict[str, int] = {}
    for ledger in sorted(tools.ledgers.values(), key=lambda each: -each.tally.used_ns):
        job, tally = ledger.stints.job, ledger.tally
        if job not in jobs or not tally.used_ns:
            continue
        is_recent = tally.used_ns >= newest_ns.setdefault(job, tally.used_ns) - _LATELY_NS
        if is_recent or tally.in_last_part or (tally.counting and tally.in_part):
            found.setdefault((job, station_of(ledger.tool)), ledger)
    return list(found.values())


def _missed_s(
    outage: Outage,
    ledger: Ledger,
    credited_s: float,
    parts: int | None,
    is_working: bool,
    end_ns: int,
) -> float | None:
    """The cutting time to add to the tool's; None if there is no telling."""
    pace_s, unheard_s = ledger.pace_s, outage.unheard_s
    part_begun = outage.was_working or is_working
    if ledger.counter and (unheard_s > counting.MISSED_S or not unheard_s):
        return 0.0  # the control's life counter will say
    if parts is not None and pace_s is not None:
        most_s = max(0.0, (parts + part_begun) * pace_s - credited_s)
        # The counter may have moved just after the outage began.
        is_brief = end_ns - outage.start_ns < LONGEST_GUESS_S * SECOND_NS
        counted_s = (parts - is_brief) * pace_s - credited_s
        if not unheard_s:
            return most_s if counted_s > pace_s / 2 else 0.0
        return min(most_s, max(unheard_s, counted_s))
    if unheard_s > LONGEST_GUESS_S:
        return None
    return ledger.odometer.most_within(unheard_s)


def _assume(ledger: Ledger, outage: Outage, cut_s: float | None, parts: int, end_ns: int) -> int:
    """Returns how many of the tool's edges it concerns: an edge may have been changed meanwhile."""
    before = outage.readings.get(ledger.tool, Work())
    changed = [
        (change, change.at)
        for change in ledger.changes[1:]
        if change.clock_ns >= outage.start_ns and change.at.cut_s >= before.cut_s
    ]
    ledger.odometer.advance(end_ns, cut_s or 0.0, watched=False)
    if parts:
        counting.finish_parts(ledger, parts)
    for change in ledger.changes[-len(changed) - 1 : -1] if changed else ():
        # No one knows how much of the work was done before it came out.
        change.known_age, change.lost_sight = False, True
    since_s = outage.unheard_s
    for change, at in changed:
        since_s = max(0.0, end_ns - change.clock_ns) / SECOND_NS
        later_s = min(cut_s or 0.0, since_s)
        later_parts = math.ceil(later_s / ledger.pace_s) if ledger.pace_s else parts * bool(since_s)
        earlier_s = (cut_s or 0.0) - later_s
        change.at = at + Work(earlier_s, max(0, parts - later_parts), earlier_s)
    if cut_s is None and since_s > LONGEST_GUESS_S:
        ledger.changes[-1].known_age, ledger.changes[-1].lost_sight = False, True
    elif cut_s is None:
        ledger.odometer.advance(end_ns, ledger.odometer.most_within(since_s), watched=False)
    return len(changed) + 1
