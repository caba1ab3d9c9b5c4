"""Takes what the signatures make of a tool's cuts into its ledger."""

from typing import NamedTuple

from msgspec.structs import replace

from edgelife.messages import Finding, LoadTrend, Window
from edgelife_inference.edges.ledger import Change, Declaration, Ledger
from edgelife_inference.edges.tools import Tools
from edgelife_inference.edges.working import Working


class Review(NamedTuple):
    """What the signatures say after one window."""

    load: LoadTrend | None = None
    learning: bool = False
    parts: int = 0
    """How many the machine has just finished, going by the repeats of its cuts."""
    finding: Finding | None = None
    changed_at_s: float | None = None
    """The odometer at which a fresh edge plainly went in."""


def take_review(
    review: Review, window: Window, ledger: Ledger, tools: Tools, working: Working
) -> None:
    """`ledger` is the window's tool, which has already been aged by it."""
    if review.parts and working.parts is None:
        working.finish_parts(tools, review.parts)
    change = ledger.changes[-1]
    if review.changed_at_s is not None and review.changed_at_s > change.at.cut_s:
        before = tools.stories(ledger)
        _infer_change(ledger, review.changed_at_s, window)
        tools.tell_changes(ledger, before)
        ledger.forget_old(window.time_ns)
    elif review.finding and review.finding.kind == "maybe_changed" and change.doubted_s is None:
        change.doubted_s = ledger.odometer.cut_s
        tools.tell(ledger)
    else:
        take_trend(review.load, review.learning, ledger, tools)


def take_trend(load: LoadTrend | None, learning: bool, ledger: Ledger, tools: Tools) -> None:
    """Also for after a command, which may have moved the boundaries that `load` is fitted in."""
    if (load, learning) != (ledger.load, ledger.learning):
        ledger.load, ledger.learning = load, learning
        tools.tell(ledger)


def _infer_change(ledger: Ledger, odometer_s: float, window: Window) -> None:
    edge = f"{ledger.tool[:150]}@{window.time_ns}"
    moment_ns = ledger.odometer.last_read(odometer_s) or window.time_ns
    at = replace(ledger.odometer.at(moment_ns), cut_s=odometer_s)
    declaration = Declaration(edge, "signals", "signals")
    ledger.start(Change(edge, at, moment_ns, moment_ns, "not_given", [declaration]))
