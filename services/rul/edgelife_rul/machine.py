"""All that rul knows of one machine, and what each record in its log does to that."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife import messages as m
from edgelife.inputs import BASELINE_ROWS
from edgelife.messages.estimates import RECEIPTS_KEPT
from edgelife.plant import Machine
from edgelife.plant.schema import MAX_TOOLS
from edgelife.units import spoken_duration
from edgelife_rul.alarms import Alarms, Transition
from edgelife_rul.life import Life
from edgelife_rul.tool import ToolState, urgency, what_is_left
from edgelife_rul.vitals import Vitals, failures


class MachineState(Struct):
    born_ns: int
    """Keeps the ids of machine-wide alarms unique, should this state ever be lost."""
    high_water: int = 0
    tools: dict[str, ToolState] = {}
    vitals: Vitals = field(default_factory=Vitals)
    alarms: Alarms = field(default_factory=Alarms)
    receipts: list[m.Receipt] = []

    def status(self, cause: m.Record) -> m.Status:
        silent = self.alarms.is_active("machine_silent")
        return m.Status(
            cause.machine,
            cause.seq,
            cause.time_ns,
            "silent" if silent else "cutting" if self.vitals.cutting else "idle",
            self.vitals.tool,
            tuple([tool.estimate for tool in self.tools.values() if tool.estimate]),
            self.alarms.shown,
            tuple(self.receipts),
        )


class Turn:
    """Applies one record to a machine's state, adding estimates and events to `outputs`."""

    __slots__ = ("_cause", "_machine", "_outputs", "_plant", "_state")

    def __init__(
        self,
        state: MachineState,
        machine: Machine,
        plant: str,
        cause: m.Record,
        outputs: list[m.Record],
    ) -> None:
        self._state, self._machine, self._plant = state, machine, plant
        self._cause, self._outputs = cause, outputs

    def tick(self, tick: m.Tick) -> None:
        vitals = self._state.vitals
        vitals.tick(tick)
        self._report(self._state.alarms.unshelve(tick.time_ns))
        if vitals.unheard_s >= self._machine.silent_after_s:
            silence = spoken_duration(vitals.unheard_s)
            self._trip("machine_silent", None, f"no signals for {silence}. Check its daq service.")

    def lose(self) -> None:
        """Ages are safe, since every prediction carries its own."""
        message = "the broker deleted predictions before they were read"
        self._note("gap", f"lost:{self._cause.time_ns}", message)

    def predict(self, prediction: m.Prediction) -> None:
        observed, tool = prediction.observed, self._tool(prediction.edge)
        life = tool.life
        life.age_s = max(0.0, prediction.age_s)
        self._follow_model(prediction, tool)
        if isinstance(observed, m.Window):
            self._watch_machine(observed, life.edge.tool)
            self._watch_load(observed, tool)
            if observed.cut_s:
                tool.pace.cut(observed.cut_s, self._state.vitals.working_s)
            elif not observed.steady and tool.estimate:
                return
        elif isinstance(observed, m.Gap):
            life.blind_s += observed.cut_s
            lost = spoken_duration((observed.time_ns - observed.start_ns) / m.SECOND_NS)
            message = f"{lost} of signals were lost: {observed.reason}"
            self._note("gap", f"gap:{observed.start_ns}:{observed.time_ns}", message, tool)
        self._estimate(tool)

    def obey(self, outcome: m.Outcome) -> None:
        command, refusal = outcome.command, outcome.refusal
        if isinstance(command, m.Activate):
            if command.refusal:
                message = f"model {command.model}/{command.version}: {command.refusal}"
                self._note("model_refused", command.id, message)
            return
        if isinstance(command, m.Acknowledge | m.Shelve):
            try:
                self._report(self._state.alarms.handle(command))
            except ValueError as error:
                refusal = str(error)
        elif outcome.edges and isinstance(command, m.Inspection):
            self._inspect(outcome, max(command.flutes_um))
        elif outcome.edges:
            self._change_edge(outcome)
        self._state.receipts = [
            *self._state.receipts[1 - RECEIPTS_KEPT :],
            m.Receipt(command.id, refusal),
        ]

    def _tool(self, edge: m.Edge) -> ToolState:
        tool = self._state.tools.get(edge.tool)
        if tool is None:
            self._make_room()
            tool = self._state.tools[edge.tool] = ToolState(Life(edge))
        elif tool.life.edge.id != edge.id:
            self._report(self._state.alarms.retire(edge.tool))
            tool.hold(edge)
        return tool

    def _make_room(self) -> None:
        """As in inference, the longest unused sister gives way."""
        tools = self._state.tools
        sisters = [tool.estimate for name, tool in tools.items() if "/" in name and tool.estimate]
        if len(tools) >= MAX_TOOLS and sisters:
            oldest = min(sisters, key=lambda estimate: estimate.time_ns).edge.tool
            self._report(self._state.alarms.retire(oldest))
            del tools[oldest]

    def _follow_model(self, prediction: m.Prediction, tool: ToolState) -> None:
        if prediction.refusal:
            message = f"model {prediction.refusal}"
            self._note("model_refused", f"refused:{prediction.time_ns}", message, tool)
        if prediction.model != tool.model:
            if prediction.model and tool.life.age_s and (tool.model or tool.pace.worked_s):
                message = f"model {prediction.model} has taken over"
                self._note("model_activated", f"activated:{prediction.time_ns}", message, tool)
            tool.model, tool.prior = prediction.model, None
        tool.prior = prediction.prior or tool.prior
        if prediction.forecast and tool.prior:
            life = tool.life
            life.belief.forecast(life.age_s, prediction.forecast, prediction.doubt, tool.prior)
            life.sensed, life.withheld = True, False
            tool.caveat = prediction.caveat
        elif prediction.withheld or not tool.life.sensed:
            tool.life.withheld, tool.caveat = prediction.withheld, prediction.caveat

    def _watch_machine(self, window: m.Window, tool: str) -> None:
        state = self._state
        if parts := state.vitals.take(window, tool):
            for each in state.tools.values():
                each.pace.finish(parts)
        if not state.vitals.sound_windows:
            self._trip(
                "sensor_fault", None, f"{', '.join(failures(window)[:5])}. Check the wiring."
            )
        if state.alarms.entries:
            self._report(state.alarms.clear("machine_silent"))
            if state.vitals.sensors_recovered:
                self._report(state.alarms.clear("sensor_fault"))

    def _watch_load(self, window: m.Window, tool: ToolState) -> None:
        life = tool.life
        trouble = tool.breakage.take(window)
        if trouble:
            self._trip("breakage", tool, f"{trouble}. Check for a broken edge or a missing part.")
        elif trouble == "" and window.load:
            if self._state.alarms.entries:
                self._report(self._state.alarms.clear("breakage", life.edge.tool))
            life.take_load(window.load, window.conditions, self._machine.tool(life.edge.tool))
            if life.load.seems_renewed and not life.asked_if_changed:
                life.asked_if_changed = True
                self._trip("edge_changed", tool, "it cuts like a new edge. Was it changed?")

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
            self._note("undo", f"undo:{command.id}", "the last change is undone", tool, command.by)
        elif isinstance(command, m.NewEdge) and len(outcome.edges) > 1:
            if replaced and tool.life.age_s > BASELINE_ROWS * self._machine.window_s:
                # Declared late, it has made its first cuts, and the last edge's stand in.
                tool.life.load.fresh = dict(replaced.load.fresh)
            message = f"new edge ({command.reason.replace('_', ' ')})"
            self._note("new_edge", f"{edge.id}:new_edge", message, tool, command.by)
        self._estimate(tool)

    def _estimate(self, tool: ToolState) -> None:
        life = tool.life
        settings = self._machine.tool(life.edge.tool)
        estimate = tool.reckon(self._cause, settings)
        self._outputs.append(estimate)
        level = urgency(estimate, settings)
        if life.warned < 1 <= level:
            self._trip("change_soon", tool, f"{what_is_left(estimate)}. Get a new edge ready.")
        if life.warned < 2 <= level:
            self._state.alarms.drop("change_soon", life.edge.tool)
            self._trip("change_now", tool, f"{what_is_left(estimate)}. Change at the next stop.")
        life.warned = max(life.warned, level)

    def _trip(self, kind: m.AlarmKind, tool: ToolState | None, text: str) -> None:
        name = tool.life.edge.tool if tool else ""
        subject = tool.life.edge.id if tool else str(self._state.born_ns)
        message = self._addressed(name, text)
        self._report(self._state.alarms.trip(kind, name, subject, message, self._cause.time_ns))

    def _report(self, transitions: list[Transition]) -> None:
        for event_id, action, alarm in transitions:
            tool = self._state.tools.get(alarm.tool)
            event = self._event(event_id, alarm.kind, alarm.message, tool)
            by = alarm.by if action in ("acknowledged", "shelved") else ""
            event = replace(event, action=action, alarm=alarm.id, by=by)
            if tool and tool.estimate and (left := tool.estimate.rul_s):
                event = replace(event, rul_s=left.likely, rul_low_s=left.low, rul_high_s=left.high)
            self._outputs.append(event)

    def _note(
        self,
        kind: m.NoticeKind,
        event_id: str,
        text: str,
        tool: ToolState | None = None,
        by: str = "",
    ) -> None:
        message = self._addressed(tool.life.edge.tool if tool else "", text)
        self._outputs.append(replace(self._event(event_id, kind, message, tool), by=by))

    def _event(
        self, event_id: str, kind: m.AlarmKind | m.NoticeKind, message: str, tool: ToolState | None
    ) -> m.Event:
        cause = self._cause
        event = m.Event(
            cause.machine,
            cause.seq,
            cause.time_ns,
            event_id,
            self._plant,
            kind,
            "noted",
            message,
            replay=not self._machine.live,
        )
        if tool is None:
            return event
        life = tool.life
        return replace(event, tool=life.edge.tool, edge=life.edge.id, age_s=life.age_s)

    def _addressed(self, tool: str, text: str) -> str:
        return f"{self._cause.machine}{', ' * bool(tool)}{tool}: {text}"
