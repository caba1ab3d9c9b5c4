"""Sets a machine's windows against their signatures, and takes the result into the ledgers."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife.messages import Finding, PartLoad, Window
from edgelife_inference.edges.ledger import Change, Declaration, Ledger
from edgelife_inference.edges.tools import Tools
from edgelife_inference.edges.working import Working
from edgelife_inference.signatures.repeats import Repeats
from edgelife_inference.signatures.review import EdgeInCut, Review
from edgelife_inference.signatures.reviewing import Signatures

_WAS_IT_CHANGED = "its load has dropped, as it does on a new edge. Was it changed?"


class Reviews(Struct):
    signatures: Signatures = field(default_factory=Signatures)
    repeats: Repeats = field(default_factory=Repeats)
    unsent: dict[str, PartLoad] = {}
    """By tool. One that was finished as the tool left goes with its next window."""

    def take(
        self, window: Window, ledger: Ledger, tools: Tools, working: Working
    ) -> tuple[tuple[Finding, ...], PartLoad | None]:
        """`ledger` is the window's tool, which has already been aged by it."""
        findings: tuple[Finding, ...] = ()
        self.repeats.watch(window)
        edge, odometer_s = _in_cut(ledger), ledger.odometer.cut_s
        for review in self.signatures.review(window, edge, tools.job, odometer_s):
            if (own := tools.ledgers.get(review.edge.tool)) is None:
                continue
            if review.parts and (parts := self.repeats.parts(own.tool, review.parts)):
                for each in tools.ledgers.values():  # those made while learning come all at once
                    each.tally.counting, each.tally.uncounted_s = True, 0.0
                working.finish_parts(tools, parts)
            if review.drop and review.edge.id == own.changes[-1].edge:
                self._take_drop(review, window, own, tools)
            if review.retell:
                self.refit(own, tools)
            if review.finding:
                findings += (replace(review.finding, tool=own.tool),)
            if review.part_load:
                self.unsent[own.tool] = review.part_load
        return findings, self.unsent.pop(ledger.tool, None)

    def refit(self, ledger: Ledger, tools: Tools) -> None:
        """Also for after a command, which may have moved the edge's boundaries."""
        if station := self.signatures.station(ledger.tool):
            load_rise = tools.catalogue.settings(ledger.tool).load_rise
            fitted = station.judge.trend(_in_cut(ledger), load_rise), station.matcher.is_learning
            if fitted != (ledger.load, ledger.learning):
                ledger.load, ledger.learning = fitted
                tools.tell(ledger)

    def relearn(self, ledger: Ledger) -> None:
        if station := self.signatures.station(ledger.tool):
            station.relearn()

    def _take_drop(self, review: Review, window: Window, ledger: Ledger, tools: Tools) -> None:
        assert review.drop
        change = ledger.changes[-1]
        if review.drop.is_plain:
            before, change.doubted_s = tools.stories(ledger), None
            _infer_change(ledger, review.drop.at_s, window)
            tools.tell_changes(ledger, before)
            ledger.forget_old(window.time_ns)
        elif change.doubted_s is None:
            change.doubted_s = review.drop.at_s
            review.finding = Finding("maybe_changed", _WAS_IT_CHANGED)
            tools.tell(ledger)


def _in_cut(ledger: Ledger) -> EdgeInCut:
    change = ledger.changes[-1]
    return EdgeInCut(ledger.tool, change.edge, change.at.cut_s, change.known_age)


def _infer_change(ledger: Ledger, odometer_s: float, window: Window) -> None:
    edge = f"{ledger.tool[:150]}@{window.time_ns}"
    moment_ns = ledger.odometer.last_read(odometer_s) or window.time_ns
    at = replace(ledger.odometer.at(moment_ns), cut_s=odometer_s)
    declaration = Declaration(edge, "signals", "signals")
    ledger.start(Change(edge, at, moment_ns, moment_ns, "not_given", [declaration]))
