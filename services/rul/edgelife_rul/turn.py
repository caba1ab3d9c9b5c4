"""What each record in a machine's log does to its state."""

from edgelife import messages as m
from edgelife.inputs import BASELINE_ROWS
from edgelife.messages.estimates import RECEIPTS_KEPT
from edgelife.plant import Machine
from edgelife.plant.schema import MAX_TOOLS
from edgelife.units import spoken_duration
from edgelife_rul.alarms.announcing import Announcer
from edgelife_rul.alarms.watches import WATCHES
from edgelife_rul.estimating.life import Life
from edgelife_rul.machine import MachineState
from edgelife_rul.tool import ToolState, urgency, what_is_left


class Turn:
    """Applies one record, the announcer's cause."""

    __slots__ = ("_cause", "_machine", "_say", "_state")

    def __init__(self, state: MachineState, machine: Machine, say: Announcer) -> None:
        self._state, self._machine, self._say, self._cause = state, machine, say, say.cause

    def tick(self, tick: m.Tick) -> None:
        vitals = self._state.vitals
        vitals.tick(tick)
        self._say.report(self._state.alarms.unshelve(tick.time_ns))
        if vitals.unheard_s >= self._machine.silent_after_s:
            silence = spoken_duration(vitals.unheard_s)
            self._say.trip(
                "machine_silent", None, f"no signals for {silence}. Check its daq service."
            )

    def lose(self) -> None:
        """Ages are safe, since every prediction carries its own."""
        message = "the broker deleted predictions before they were read"
        self._say.note("gap", f"lost:{self._cause.time_ns}", message)

    def predict(self, prediction: m.Prediction) -> None:
        observed, tool = prediction.observed, self._tool(prediction.edge)
        life = tool.life
        life.age_s = max(0.0, prediction.age_s)
        self._follow_model(prediction, tool)
        if isinstance(observed, m.Window):
            self._watch(observed, tool)
            if observed.cut_s:
                tool.pace.cut(observed.cut_s, self._state.vitals.working_s)
            elif not observed.steady and tool.estimate:
                return
        elif isinstance(observed, m.Gap):
            life.blind_s += observed.cut_s
            lost = spoken_duration((observed.time_ns - observed.start_ns) / m.SECOND_NS)
            message = f"{lost} of signals were lost: {observed.reason}"
            self._say.note("gap", f"gap:{observed.start_ns}:{observed.time_ns}", message, tool)
        self._estimate(tool)

    def obey(self, outcome: m.Outcome) -> None:
        command, refusal = outcome.command, outcome.refusal
        if isinstance(command, m.Activate):
            if command.refusal:
                message = f"model {command.model}/{command.version}: {command.refusal}"
                self._say.note("model_refused", command.id, message)
            return
        if isinstance(command, m.Acknowledge | m.Shelve):
            try:
                self._say.report(self._state.alarms.handle(command))
            except ValueError as error:
                refusal = str(error)
        elif outcome.edges and isinstance(command, m.Inspection):
            self._inspect(outcome, max(command.flutes_um))
        elif outcome.edges:
            self._change_edge(outcome)
        self._state.receipts.append(m.Receipt(command.id, refusal))
        del self._state.receipts[:-RECEIPTS_KEPT]

    def _tool(self, edge: m.Edge) -> ToolState:
        tool = self._state.tools.get(edge.tool)
        if tool is None:
            self._make_room()
            tool = self._state.tools[edge.tool] = ToolState(Life(edge))
        elif tool.life.edge.id != edge.id:
            self._say.report(self._state.alarms.retire(edge.tool))
            tool.hold(edge)
        return tool

    def _make_room(self) -> None:
        """As in inference, the longest unused sister gives way."""
        tools = self._state.tools
        sisters = [tool.estimate for name, tool in tools.items() if "/" in name and tool.estimate]
        if len(tools) >= MAX_TOOLS and sisters:
            oldest = min(sisters, key=lambda estimate: estimate.time_ns).edge.tool
            self._say.report(self._state.alarms.retire(oldest))
            del tools[oldest]

    def _follow_model(self, prediction: m.Prediction, tool: ToolState) -> None:
        if prediction.refusal:
            message = f"model {prediction.refusal}"
            self._say.note("model_refused", f"refused:{prediction.time_ns}", message, tool)
        if prediction.model != tool.model:
            if prediction.model and (tool.model or tool.pace.worked_s):
                message = f"model {prediction.model} has taken over"
                self._say.note("model_activated", f"activated:{prediction.time_ns}", message, tool)
            tool.model, tool.prior = prediction.model, None
        tool.prior = prediction.prior or tool.prior
        if prediction.forecast and tool.prior:
            life = tool.life
            # A model may lean on the edge's age and first cuts, which this one's are not.
            doubt = prediction.doubt if life.edge.known_age else 2 * prediction.doubt
            life.belief.forecast(life.age_s, prediction.forecast, doubt, tool.prior)
            life.sensed, life.withheld = True, False
            tool.caveat = prediction.caveat
        elif prediction.withheld or not tool.life.sensed:
            tool.life.withheld, tool.caveat = prediction.withheld, prediction.caveat

    def _watch(self, window: m.Window, tool: ToolState) -> None:
        state, life = self._state, tool.life
        if parts := state.vitals.take(window, life.edge.tool):
            for each in state.tools.values():
                each.pace.finish(parts)
        self._say.clear("machine_silent", None)
        for kind in WATCHES:
            watches, about = (tool.watches, tool) if kind.per_tool else (state.watches, None)
            watch = watches.get(kind.kind) or watches.setdefault(kind.kind, kind())
            if trouble := watch.take(window, life):
                self._say.trip(kind.kind, about, trouble)
            elif trouble is not None:
                self._say.clear(kind.kind, about)
        broken = state.alarms.entries and state.alarms.is_active("breakage", life.edge.tool)
        if window.steady and window.load and window.load > 0 and not broken:
            life.take_load(window.load, window.conditions, self._machine.tool(life.edge.tool))

    def _inspect(self, outcome: m.Outcome, wear_um: float) -> None:
        edge = outcome.edges[0]
        tool = self._tool(edge) if edge.end_s is None else self._state.tools.get(edge.tool)
        if tool is None:
            return
        settings = self._machine.tool(edge.tool)
        for life in (tool.life, tool.earlier):
            if life and life.edge.id == edge.id:
                age_s = max(0.0, outcome.odometer_s - edge.start_s)
                life.inspect(age_s, wear_um, tool.prior, settings, tool.count_s(settings))
        if tool.life.edge.id == edge.id:
            self._estimate(tool)

    def _change_edge(self, outcome: m.Outcome) -> None:
        command, edge = outcome.command, outcome.edges[-1]
        before = self._state.tools.get(edge.tool)
        replaced = before.life if before else None
        tool = self._tool(edge)
        tool.life.age_s = max(0.0, outcome.odometer_s - edge.start_s)
        if isinstance(command, m.Undo):
            if replaced and (reading := replaced.belief.reading):  # it was of this edge all along
                age_s = replaced.edge.start_s + reading.age_s - edge.start_s
                settings = self._machine.tool(edge.tool)
                count_s = tool.count_s(settings)
                tool.life.inspect(max(0.0, age_s), reading.wear_um, tool.prior, settings, count_s)
            self._say.note(
                "undo", f"undo:{command.id}", "the last change is undone", tool, command.by
            )
        elif isinstance(command, m.NewEdge) and len(outcome.edges) > 1:
            if replaced and tool.life.age_s > BASELINE_ROWS * self._machine.window_s:
                # Declared late, it has made its first cuts, and the last edge's stand in.
                tool.life.load.fresh = dict(replaced.load.fresh)
            message = f"new edge ({command.reason.replace('_', ' ')})"
            self._say.note("new_edge", f"{edge.id}:new_edge", message, tool, command.by)
        self._estimate(tool)

    def _estimate(self, tool: ToolState) -> None:
        life = tool.life
        settings = self._machine.tool(life.edge.tool)
        estimate = tool.reckon(self._cause, settings)
        self._say.outputs.append(estimate)
        level = urgency(estimate, settings)
        if life.warned < 1 <= level:
            self._say.trip("change_soon", tool, f"{what_is_left(estimate)}. Get a new edge ready.")
        if life.warned < 2 <= level:
            self._state.alarms.drop("change_soon", life.edge.tool)
            self._say.trip(
                "change_now", tool, f"{what_is_left(estimate)}. Change at the next stop."
            )
        life.warned = max(life.warned, level)
