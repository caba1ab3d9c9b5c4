"""Declaring a change of edge, undoing it, and giving its reason."""

from edgelife.messages import SECOND_NS, GiveReason, NewEdge, Undo
from edgelife_inference.edges.ledger import REACH_NS, Change, Declaration, Ledger, backdated_ns
from edgelife_inference.edges.odometer import Work
from edgelife_inference.edges.refusal import RefusedError

_TOGETHER_NS = 120 * SECOND_NS
"""People who act this close together have not heard of each other's doing."""
_SLIP_NS = 15 * SECOND_NS
"""Someone who says it again this soon thought that it had not gone through."""
_WALK_NS = 30 * 60 * SECOND_NS
"""How long someone may take to enter a change that the control has already reported."""


def renew(ledger: Ledger, command: NewEdge, clock_ns: int, count: Work, in_sight: bool) -> str:
    """Returns a note if the change was already on record. `count` is the tool's fixed count.

    Unless the machine is `in_sight`, it may have cut since the last change without that showing.
    """
    time_ns, at = command.time_ns, ledger.odometer.reading
    if command.at_ns is not None:
        time_ns = clock_ns = backdated_ns(command.at_ns, command.time_ns)
        at = ledger.odometer.at(time_ns)
    declaration = Declaration(command.id, command.by, command.origin)
    change = Change(command.id, at, time_ns, clock_ns, command.reason, [declaration])
    if not ledger.changes:
        ledger.changes.append(change)
        return ""

    last = ledger.changes[-1]
    seen = ledger.find(command.replaces) if command.replaces else None
    if seen is not None and seen < len(ledger.changes) - 2:
        raise RefusedError(f"{ledger.tool} has been changed several times since; look again")
    if seen == len(ledger.changes) - 2 or _is_the_same(ledger, change, count, in_sight):
        if last.reason == "not_given":
            last.reason = command.reason
        first = next((each.by for each in last.declarations if each.by), "someone")
        last.declarations = [*last.declarations[:7], declaration]
        return f"{first} had already declared this change, so it counts once"
    if command.at_ns is not None and clock_ns < last.clock_ns and last.known_age:
        raise RefusedError("that is before the edge in use went in; undo that change first")
    ledger.start(change)
    return ""


def undo(ledger: Ledger, command: Undo, clock_ns: int) -> str:
    """Returns a note if it took back only the second of two declarations of one change."""
    changes = ledger.changes
    if command.edge and ledger.find(command.edge) is None:
        raise RefusedError("that change has already been undone")
    if command.edge and ledger.find(command.edge) != len(changes) - 1:
        raise RefusedError(f"{ledger.tool} has been changed again since; undo that change first")
    if not command.edge and changes:
        by, undone_ns = ledger.undone_by or (command.by, 0)
        if by != command.by and abs(clock_ns - undone_ns) < _TOGETHER_NS:
            raise RefusedError(
                f"{by} has just undone a change of {ledger.tool}; to undo the one before it too, "
                f"name its edge, {changes[-1].edge}"
            )
    for second in changes[-1].declarations[:0:-1] if changes else ():
        if second.id == command.edge or (not command.edge and second.by == command.by):
            changes[-1].declarations.remove(second)
            return "that change was declared twice, so it stands; another undo takes it back"
    if len(changes) < 2 or changes[-1].clock_ns < clock_ns - REACH_NS:
        raise RefusedError(f"{ledger.tool} has no edge change in the last 24 hours to undo")
    mistaken = changes.pop()
    for measurement in ledger.measurements:
        if measurement.edge == mistaken.edge:
            measurement.edge = changes[-1].edge
    if changes[-1].doubted_s is None:
        changes[-1].doubted_s = mistaken.doubted_s
    ledger.undone_by, ledger.load = (command.by, clock_ns), None
    return ""


def give_reason(ledger: Ledger, command: GiveReason) -> None:
    if len(ledger.changes) < 2:
        raise RefusedError(f"no edge of {ledger.tool} has come out yet")
    index = ledger.on_record(command.edge) if command.edge else len(ledger.changes) - 2
    if index == len(ledger.changes) - 1:
        raise RefusedError("that edge is still in use; a reason says why an edge came out")
    ledger.changes[index + 1].reason = command.reason


def _is_the_same(ledger: Ledger, change: Change, count: Work, in_sight: bool) -> bool:
    """Whether `change` is the last one, declared again. To think so errs towards an older edge."""
    last, new = ledger.changes[-1], change.declarations[0]
    if not last.declarations:
        return False
    apart_ns = change.clock_ns - last.clock_ns
    between = change.at.since(last.at) or last.at.since(change.at)
    has_stood_since = apart_ns > 0 and ledger.has_worked and in_sight
    if not between and (abs(apart_ns) <= _TOGETHER_NS or has_stood_since):
        return True
    usual = count or (ledger.life(len(ledger.changes) - 2) if len(ledger.changes) > 1 else Work())
    share = max(
        between.cut_s / usual.cut_s if usual.cut_s else 0.0,
        between.parts / usual.parts if usual.parts else 0.0,
    )
    if all(each.origin != new.origin for each in last.declarations):
        return abs(apart_ns) <= _WALK_NS and share < 0.25
    if new.origin != "person" or abs(apart_ns) > _TOGETHER_NS:
        return False
    failed_at_once = change.reason in ("broken", "chipped")
    if any(each.by == new.by for each in last.declarations):
        return abs(apart_ns) <= _SLIP_NS and bool(usual) and share < 0.1 and not failed_at_once
    return share < 0.25 and not (failed_at_once and change.reason != last.reason)
