"""What each window, pass and gap adds to the tools' odometers and part counts."""

from msgspec import Struct

from edgelife.messages import Gap, Pass, Window
from edgelife_inference.edges import counting
from edgelife_inference.edges.ledger import Ledger
from edgelife_inference.edges.tools import Tools

_MOST_PARTS_AT_ONCE = 100_000
"""A part counter that leaps further has been set by someone, and has counted nothing."""
_RETELL_S = 60.0
"""A story is told again after this much cutting, so that a reader that lost it soon has it."""


class Working(Struct):
    program: str = ""
    named_job: str = ""
    """The job that a person has named. It holds until a program of a listed job runs."""
    parts: int | None = None
    """The machine's part counter, as last seen."""
    counts_parts: bool = False
    tool: str = ""
    """The last that was at work."""

    def take(self, tools: Tools, tool: str, observed: Window | Pass | Gap) -> Ledger:
        """Returns the ledger of the tool that `observed` belongs to."""
        if isinstance(observed, Window):
            if observed.program and observed.program != self.program:
                self.program = observed.program
                if self.program in tools.catalogue.programs:
                    self.named_job = ""
                self.find_job(tools)
            if observed.parts is not None and observed.parts != self.parts:
                self.counts_parts = True
                if parts := self.count_to(observed.parts):
                    self.finish_parts(tools, parts)
        ledger = tools.reported(tool)
        if news := ledger.told is None:
            ledger.begin(observed.start_ns)
        if isinstance(observed, Window) and (observed.cut_s or observed.running is not False):
            news |= self._enter_job(ledger, tools.job)
            indexed, self.tool = ledger.tool != self.tool, ledger.tool
            news |= counting.take_part(ledger, observed, self.counts_parts, indexed)
            ledger.odometer.advance(observed.time_ns, observed.cut_s)
        elif isinstance(observed, Gap) and observed.cut_s:
            ledger.odometer.advance(observed.time_ns, observed.cut_s, watched=False)
            news = True
        if news or ledger.odometer.cut_s >= ledger.told_s + _RETELL_S:
            tools.tell(ledger)
        return ledger

    def count_to(self, counter: int) -> int | None:
        """How many parts the machine's counter has risen by; None if it does not tell."""
        before, self.parts = self.parts, counter
        if before is None or not 0 <= counter - before <= _MOST_PARTS_AT_ONCE:
            return None
        return counter - before

    def finish_parts(self, tools: Tools, parts: int) -> None:
        """Every tool that was in use while the machine ran has made them.

        Several at once were not all watched, so the tools of the last whole part made them too.
        """
        self.counts_parts = True
        for ledger in tools.ledgers.values():
            tally = ledger.tally
            parked = tools.catalogue.is_parked(ledger.tool, tools.job)
            made = tally.in_part or (parts > 1 and tally.in_last_part and not parked)
            tally.in_last_part = made
            if made:
                tools.tell(ledger, counting.finish_parts(ledger, parts))

    def job_of(self, program: str, tools: Tools) -> str:
        """The job that it would be if the control named this program now."""
        return tools.catalogue.programs.get(program) or self.named_job or program or tools.job

    def find_job(self, tools: Tools) -> None:
        job = self.named_job or tools.catalogue.programs.get(self.program, self.program)
        if job != tools.job:
            tools.start_job(job)

    @staticmethod
    def _enter_job(ledger: Ledger, job: str) -> bool:
        if ledger.stints.starts and ledger.stints.job == job:
            return False
        ledger.stints.enter(job, ledger.odometer.reading, [each.at for each in ledger.changes])
        return True
