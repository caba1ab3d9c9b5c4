"""Raises and clears alarms, and puts whatever happens into events."""

from msgspec.structs import replace

from edgelife import messages as m
from edgelife_rul.alarms.states import Transition
from edgelife_rul.machine import RulState
from edgelife_rul.tool import ToolState


class Announcer:
    """For one record, the `cause`, whose number and time the events take."""

    __slots__ = ("_plant", "_replay", "_state", "cause", "outputs", "reported")

    def __init__(
        self,
        state: RulState,
        plant: str,
        replay: bool,
        cause: m.Record,
        outputs: list[m.Record],
    ) -> None:
        self._state, self._plant, self._replay = state, plant, replay
        self.cause, self.outputs = cause, outputs
        self.reported = False
        """Some alarm may have changed."""

    def trip(self, kind: m.AlarmKind, tool: ToolState | None, text: str) -> None:
        name = tool.life.edge.tool if tool else ""
        subject = tool.life.edge.id if tool else str(self._state.born_ns)
        self.reported = True  # a shelved alarm comes back to life without an event
        message = self._addressed(name, text)
        self.report(self._state.alarms.trip(kind, name, subject, message, self.cause.time_ns))

    def clear(self, kind: m.AlarmKind, tool: ToolState | None) -> None:
        if self._state.alarms.entries or self._state.alarms.denied:
            self.report(self._state.alarms.clear(kind, tool.life.edge.tool if tool else ""))

    def end(self, kind: m.AlarmKind, tool: ToolState) -> None:
        self.report(self._state.alarms.end(kind, tool.life.edge.tool))

    def report(self, transitions: list[Transition]) -> None:
        for event_id, action, alarm, by_person in transitions:
            self.reported, tool = True, self._state.tools.get(alarm.tool)
            event = self._event(event_id, alarm.kind, alarm.message, tool)
            by = alarm.by if by_person else ""
            event = replace(event, action=action, alarm=alarm.id, by=by)
            if tool and tool.estimate and (left := tool.estimate.rul_s):
                event = replace(event, rul_s=left.likely, rul_low_s=left.low, rul_high_s=left.high)
            self.outputs.append(event)

    def note(
        self,
        kind: m.NoticeKind,
        event_id: str,
        text: str,
        tool: str = "",
        by: str = "",
    ) -> None:
        event = self._event(
            event_id, kind, self._addressed(tool, text), self._state.tools.get(tool)
        )
        self.outputs.append(replace(event, tool=tool, by=by))

    def _event(
        self, event_id: str, kind: m.AlarmKind | m.NoticeKind, message: str, tool: ToolState | None
    ) -> m.Event:
        cause = self.cause
        event = m.Event(
            cause.machine,
            cause.seq,
            cause.time_ns,
            event_id,
            self._plant,
            kind,
            "noted",
            message,
            replay=self._replay,
        )
        if tool is None:
            return event
        life = tool.life
        return replace(event, tool=life.edge.tool, edge=life.edge.id, age_s=life.age_s)

    def _addressed(self, tool: str, text: str) -> str:
        machine = self.cause.machine
        return f"{machine}, {tool}: {text}" if tool else f"{machine}: {text}"
