"""All that inference knows of one machine, and what each record in its log does to that."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife import messages as m
from edgelife.feeders import Feeders
from edgelife.plant import Machine
from edgelife_inference.command_ids import CommandIds
from edgelife_inference.edges.obeying import obey
from edgelife_inference.edges.refusal import RefusedError
from edgelife_inference.edges.reviews import Reviews
from edgelife_inference.edges.tools import Tools
from edgelife_inference.edges.working import Working
from edgelife_inference.models.serving import Serving
from edgelife_inference.timekeeping.watching import Watching

Observed = m.Window | m.Pass | m.Gap


class InferenceState(Struct):
    seq: int = 0
    feeders: Feeders = field(default_factory=Feeders)
    command_ids: CommandIds = field(default_factory=CommandIds)
    tools: Tools = field(default_factory=Tools)
    working: Working = field(default_factory=Working)
    reviews: Reviews = field(default_factory=Reviews)
    serving: Serving = field(default_factory=Serving)
    watching: Watching = field(default_factory=Watching)

    def follow_plant_file(self, machine: Machine) -> None:
        if self.tools.catalogue.seed(machine):
            self.working.find_job(self.tools)
            for ledger in self.tools.ledgers.values():
                self.tools.tell(ledger)

    def observe(self, observed: Observed, live: bool) -> list[Observed]:
        """What to stamp for it: nothing during an outage, and the outage's report at its end."""
        watching = self.watching
        if not live:
            watching.clock.label_ns = observed.time_ns
        elif isinstance(observed, m.Window):
            if report := watching.take_window(observed, self.tools, self.working):
                return [report, observed]
        elif isinstance(observed, m.Gap):
            return [gap] if (gap := watching.take_gap(observed, self.tools)) else []
        return [observed]

    def stamp(self, observed: Observed, seq: int) -> m.Prediction:
        """Raises RefusedError if the machine has too many tools."""
        tools = self.tools
        ledger = self.working.take(tools, observed.tool, observed)
        ledger.last_seen = seq
        is_late = self.watching.take_late(observed, ledger, tools)
        if is_late and isinstance(observed, m.Window):
            # Its load is that of the edge that came out, and would mislead about the new one.
            observed = replace(observed, steady=False, load=None, cuts=())
        findings: tuple[m.Finding, ...] = ()
        part_load = None
        if is_late or isinstance(observed, m.Gap):
            self.reviews.signatures.interrupt()
        elif isinstance(observed, m.Window):
            findings, part_load = self.reviews.take(observed, ledger, tools, self.working)
            observed = self.reviews.signatures.with_rises(observed, ledger.tool)
        assert ledger.told
        return m.Prediction(
            observed.machine,
            seq,
            observed.time_ns,
            observed,
            ledger.told,
            ledger.odometer.cut_s,
            stories=self._news() if tools.untold else (),
            findings=findings,
            part_load=part_load,
            job=tools.job,
            listings=tools.catalogue.take_untold() if tools.catalogue.untold else (),
        )

    def obey(self, command: m.AnyCommand, seq: int) -> m.Outcome | None:
        """None if this very sending has been dealt with already."""
        known = self.command_ids.recognise(command)
        if known == "delivered":
            return None
        clock = self.watching.clock
        clock_ns = clock.time_of(command)
        outcome = m.Outcome(command.machine, seq, command.time_ns, command)
        if known == "repeated":
            outcome = replace(outcome, repeat=True)
        elif known == "another":
            refusal = f"another command was taken under the id {command.id}, and this one was not"
            outcome = replace(outcome, refusal=refusal)
        elif isinstance(command, m.Activate):
            self.serving.activate(command)
        else:
            try:
                placed = replace(outcome, command=clock.placed(command))
                taken = obey(placed, self.tools, self.working, clock_ns, self.watching.in_sight)
                outcome = replace(taken, command=command)
            except RefusedError as error:
                outcome = replace(outcome, refusal=str(error))
        if known != "another" and not isinstance(command, m.LifeCounter):
            self.command_ids.remember(command, clock_ns, refused=bool(outcome.refusal))
        if isinstance(command, m.Activate) or outcome.refusal:
            return replace(outcome, job=self.tools.job)
        if ledger := self.tools.ledgers.get(outcome.tool):
            if isinstance(command, m.Relearn) and not outcome.repeat:
                self.reviews.relearn(ledger)
            self.reviews.refit(ledger, self.tools)
        listings = self.tools.catalogue.take_untold()
        return replace(outcome, stories=self._news(), listings=listings, job=self.tools.job)

    def _news(self) -> tuple[m.Story, ...]:
        stories = self.tools.take_untold()
        for story in stories:
            if story.forgotten:
                self.serving.forget(story.edge.tool)
        return stories
