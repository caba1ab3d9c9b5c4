"""All that inference knows of one machine, and what each record in its log does to that."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife.messages import (
    SECOND_NS,
    Activate,
    AnyCommand,
    Command,
    Gap,
    Inspection,
    Lost,
    NewEdge,
    Outcome,
    Pass,
    Prediction,
    Undo,
    Window,
)
from edgelife.plant import Machine
from edgelife.plant.schema import MAX_TOOLS, UNKNOWN_TOOL
from edgelife_inference.edges.ledger import Ledger, RefusedError
from edgelife_inference.models.serving import Serving

_FEWEST_REMEMBERED, _MOST_REMEMBERED = 100, 1000
"""Between these counts, a command's id is forgotten after two days."""
_REMEMBERED_NS = 48 * 3600 * SECOND_NS


class ToolState(Struct):
    ledger: Ledger


class MachineState(Struct):
    seq: int = 0
    high_water: int = 0
    command_ids: dict[str, int] = {}
    """With their times, oldest first."""
    serving: Serving = field(default_factory=Serving)
    tools: dict[str, ToolState] = {}
    last_tool: str = ""
    last_ns: int = 0

    def gap_until(self, lost: Lost, machine: Machine) -> Gap:
        """The tool last seen is taken to have cut throughout. A replay has no such clock."""
        start_ns = min(self.last_ns or lost.time_ns, lost.time_ns)
        cut_s = min((lost.time_ns - start_ns) / SECOND_NS, 1e8) if machine.live else 0.0
        reason = "the broker deleted windows before they were read"
        return Gap(lost.machine, 0, lost.time_ns, start_ns, reason, "", self.last_tool, cut_s)

    def stamp(self, observed: Window | Pass | Gap, machine: Machine, seq: int) -> Prediction:
        """Raises RefusedError, with nothing changed, if the machine has too many tools."""
        name = machine.tool_name(observed.tool)
        tool = self.tools.get(name) or self._add_tool(name)
        self.last_tool, self.last_ns = name, observed.time_ns
        edge = tool.ledger.in_use(observed.start_ns)
        if not isinstance(observed, Pass):
            tool.ledger.odometer.advance(observed.time_ns, observed.cut_s)
        if isinstance(observed, Window) and observed.time_ns < edge.started_ns and machine.live:
            # It was spooled while the edge was changed: its age errs safe, but its load would not.
            observed = replace(observed, steady=False, load=None)

        odometer_s = tool.ledger.odometer.reading_s
        return Prediction(observed.machine, seq, observed.time_ns, observed, edge, odometer_s)

    def has_seen(self, command: Command) -> bool:
        return command.id in self.command_ids or _attempt(command) in self.command_ids

    def obey(self, command: AnyCommand, machine: Machine, seq: int) -> Outcome:
        self._remember(command)
        outcome = Outcome(command.machine, seq, command.time_ns, command)
        if isinstance(command, Activate):
            self.serving.activate(command)
        if not isinstance(command, NewEdge | Undo | Inspection):
            return outcome
        try:
            tool = self._named_tool(command.tool, machine)
            if isinstance(command, Inspection):
                edge, reading_s = tool.ledger.place(command)
                return replace(outcome, edges=(edge,), odometer_s=reading_s)
            if isinstance(command, NewEdge):
                edges = tool.ledger.renew(command)
            else:
                edges = tool.ledger.undo(command)
        except RefusedError as refusal:
            if isinstance(command, Inspection):
                self.command_ids[_attempt(command)] = self.command_ids.pop(command.id)
            return replace(outcome, refusal=str(refusal))
        return replace(outcome, edges=edges, odometer_s=tool.ledger.odometer.reading_s)

    def _remember(self, command: AnyCommand) -> None:
        ids = self.command_ids
        ids[command.id] = command.time_ns
        while len(ids) > _FEWEST_REMEMBERED:
            oldest, time_ns = next(iter(ids.items()))
            if len(ids) < _MOST_REMEMBERED and time_ns > command.time_ns - _REMEMBERED_NS:
                break
            del ids[oldest]

    def _add_tool(self, name: str) -> ToolState:
        """Where each new tool is a new asset, sisters never end: the longest unused gives way."""
        if len(self.tools) >= MAX_TOOLS:
            if not (sisters := [each for each in self.tools if "/" in each]):
                raise RefusedError(f"a machine may have at most {MAX_TOOLS} tools")
            unused = min(sisters, key=lambda each: self.tools[each].ledger.used_s)
            del self.tools[unused]
            self.serving.forget(unused)
        self.tools[name] = ToolState(Ledger(name))
        return self.tools[name]

    def _named_tool(self, given: str, machine: Machine) -> ToolState:
        """A slip of the finger must not start a life on a tool that does not exist."""
        name = machine.tool_name(given)
        sisters = [each for each in self.tools if each.startswith(f"{name}/")]
        if name in self.tools or len(sisters) == 1:
            return self.tools.get(name) or self.tools[sisters[0]]
        if sisters:
            raise RefusedError(f"{name} has sister tools; name one of {', '.join(sisters)}")
        if machine.leaves_out(name):
            known = ", ".join(sorted({*machine.tools, *self.tools}))
            problem = "name the tool" if name == UNKNOWN_TOOL else f"there is no tool {given}"
            raise RefusedError(f"{problem}; this machine has {known}")
        return self._add_tool(name)


def _attempt(command: Command) -> str:
    """A refused reading is remembered by this, so that a sheet's row can be entered again."""
    return f"{command.id}@{command.time_ns}"
