"""All that inference knows of one machine, and what each record in its log does to that."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife import messages as m
from edgelife.plant import Machine
from edgelife_inference.command_ids import CommandIds
from edgelife_inference.edges.obeying import obey
from edgelife_inference.edges.refusal import RefusedError
from edgelife_inference.edges.tools import Tools
from edgelife_inference.edges.working import Working
from edgelife_inference.models.serving import Serving


class InferenceState(Struct):
    seq: int = 0
    high_water: int = 0
    command_ids: CommandIds = field(default_factory=CommandIds)
    tools: Tools = field(default_factory=Tools)
    working: Working = field(default_factory=Working)
    serving: Serving = field(default_factory=Serving)
    last_tool: str = ""
    last_ns: int = 0
    """The end of the last window."""
    clock_ns: int = 0
    """The time of the last window or tick. A command happens then, whatever its sender's clock."""

    def follow_plant_file(self, machine: Machine) -> None:
        if self.tools.catalogue.seed(machine):
            self.working.find_job(self.tools)
            for ledger in self.tools.ledgers.values():
                self.tools.tell(ledger)

    def gap_until(self, lost: m.Lost, machine: Machine) -> m.Gap:
        """The tool last seen is taken to have cut throughout. A replay has no such clock."""
        start_ns = min(self.last_ns or lost.time_ns, lost.time_ns)
        cut_s = min((lost.time_ns - start_ns) / m.SECOND_NS, 1e8) if machine.live else 0.0
        reason = "the broker deleted windows before they were read"
        return m.Gap(lost.machine, 0, lost.time_ns, start_ns, reason, "", self.last_tool, cut_s)

    def stamp(self, observed: m.Window | m.Pass | m.Gap, live: bool, seq: int) -> m.Prediction:
        """Raises RefusedError if the machine has too many tools."""
        tools = self.tools
        ledger = self.working.take(tools, observed.tool, observed)
        ledger.last_seen, self.last_tool = seq, observed.tool
        self.last_ns = self.clock_ns = observed.time_ns
        if live and observed.time_ns < ledger.changes[-1].clock_ns and type(observed) is m.Window:
            # It was spooled while the edge was changed: its age errs safe, but its load would not.
            observed = replace(observed, steady=False, load=None)
        assert ledger.told
        return m.Prediction(
            observed.machine,
            seq,
            observed.time_ns,
            observed,
            ledger.told,
            ledger.odometer.cut_s,
            stories=self._news() if tools.untold else (),
            job=tools.job,
            listings=tools.catalogue.take_untold() if tools.catalogue.untold else (),
        )

    def obey(self, command: m.AnyCommand, seq: int) -> m.Outcome | None:
        """None if this very sending has been dealt with already."""
        known = self.command_ids.recognise(command)
        if known == "delivered":
            return None
        clock_ns = self.clock_ns or command.time_ns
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
                outcome = obey(outcome, self.tools, self.working, clock_ns)
            except RefusedError as error:
                outcome = replace(outcome, refusal=str(error))
        if known != "another" and not isinstance(command, m.LifeCounter):
            self.command_ids.remember(command, clock_ns, refused=bool(outcome.refusal))
        if isinstance(command, m.Activate) or outcome.refusal:
            return replace(outcome, job=self.tools.job)
        listings = self.tools.catalogue.take_untold()
        return replace(outcome, stories=self._news(), listings=listings, job=self.tools.job)

    def _news(self) -> tuple[m.Story, ...]:
        stories = self.tools.take_untold()
        for story in stories:
            if story.forgotten:
                self.serving.forget(story.edge.tool)
        return stories
