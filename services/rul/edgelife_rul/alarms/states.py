"""One machine's alarms, moving through the states of ISA-18.2."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, Acknowledge, Alarm, AlarmAction, AlarmKind, Shelve

LONGEST_SHELVING_S = 24 * 3600


class Transition(NamedTuple):
    id: str
    action: AlarmAction
    alarm: Alarm


class _Entry(Struct):
    alarm: Alarm
    active: bool = True
    """The cause is still there, whatever has been done about the alarm."""
    transitions: int = 0


class Alarms(Struct):
    """Each method returns the transitions that it caused. Normal alarms are not kept."""

    entries: dict[str, _Entry] = {}
    """By kind and tool."""
    occurrences: dict[AlarmKind, int] = {}

    @property
    def shown(self) -> tuple[Alarm, ...]:
        return tuple(entry.alarm for entry in self.entries.values())

    def is_active(self, kind: AlarmKind, tool: str = "") -> bool:
        entry = self.entries.get(_key(kind, tool))
        return entry is not None and entry.active

    def trip(
        self, kind: AlarmKind, tool: str, subject: str, message: str, now_ns: int
    ) -> list[Transition]:
        """`subject` is the edge, or whatever else makes the id unique in the machine's history."""
        entry = self.entries.get(_key(kind, tool))
        if entry and (entry.active or entry.alarm.state == "shelved"):
            entry.active = True
            return []
        occurrence = self.occurrences[kind] = self.occurrences.get(kind, 0) + 1
        alarm = Alarm(
            f"{subject}:{kind}:{occurrence}", kind, tool, "unacknowledged", message, now_ns
        )
        self.entries[_key(kind, tool)] = _Entry(alarm)
        return [Transition(alarm.id, "raised", alarm)]

    def clear(self, kind: AlarmKind, tool: str = "") -> list[Transition]:
        """The cause has gone. The alarm stays in view until someone has seen it."""
        entry = self.entries.get(_key(kind, tool))
        if entry is None or not entry.active:
            return []
        entry.active = False
        if entry.alarm.state == "acknowledged":
            self.drop(kind, tool)
        elif entry.alarm.state == "unacknowledged":
            entry.alarm = replace(entry.alarm, state="returned")
        return [_moved(entry, "cleared")]

    def drop(self, kind: AlarmKind, tool: str) -> None:
        self.entries.pop(_key(kind, tool), None)

    def retire(self, tool: str) -> list[Transition]:
        """The edge is gone, which answers all its alarms."""
        gone = [entry for entry in self.entries.values() if entry.alarm.tool == tool]
        for entry in gone:
            self.drop(entry.alarm.kind, tool)
        return [_moved(entry, "cleared") for entry in gone if entry.active]

    def handle(self, command: Acknowledge | Shelve) -> list[Transition]:
        """Raises ValueError, with a message for the sender, if it cannot be done."""
        entry = next((e for e in self.entries.values() if e.alarm.id == command.alarm), None)
        if entry is None:
            raise ValueError(f"there is no alarm {command.alarm}; it may have cleared")
        alarm = replace(entry.alarm, by=command.by, handled_ns=command.time_ns)
        if isinstance(command, Shelve):
            if not 0 < command.for_s <= LONGEST_SHELVING_S:
                raise ValueError("an alarm can be shelved for up to 24 hours")
            until_ns = command.time_ns + round(command.for_s * SECOND_NS)
            entry.alarm = replace(alarm, state="shelved", shelved_until_ns=until_ns)
            return [_moved(entry, "shelved")]
        if alarm.state == "acknowledged":
            return []
        entry.alarm = replace(alarm, state="acknowledged", shelved_until_ns=None)
        if not entry.active:
            self.drop(alarm.kind, alarm.tool)
        return [_moved(entry, "acknowledged")]

    def unshelve(self, now_ns: int) -> list[Transition]:
        """Brings back those whose time is up, if their cause is still there."""
        transitions = []
        for entry in list(self.entries.values()):
            until_ns = entry.alarm.shelved_until_ns
            if until_ns is None or until_ns > now_ns:
                continue
            if entry.active:
                entry.alarm = replace(entry.alarm, state="unacknowledged", shelved_until_ns=None)
                transitions.append(_moved(entry, "unshelved"))
            else:
                self.drop(entry.alarm.kind, entry.alarm.tool)
        return transitions


def _key(kind: AlarmKind, tool: str) -> str:
    return f"{kind} {tool}"


def _moved(entry: _Entry, action: AlarmAction) -> Transition:
    entry.transitions += 1
    return Transition(f"{entry.alarm.id}:{action}:{entry.transitions}", action, entry.alarm)
