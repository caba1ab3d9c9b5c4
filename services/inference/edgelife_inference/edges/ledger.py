"""One tool's edges, as intervals on its odometer. Backdating and undo only move a boundary."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, Edge, Inspection, NewEdge, Undo
from edgelife.units import plausible_wear_um
from edgelife_inference.edges.odometer import REACH_S, Odometer

_REACH_NS = REACH_S * SECOND_NS
_CLOCK_SLACK_NS = 60 * SECOND_NS
_MOST_EDGES = 100


class RefusedError(Exception):
    """A command makes no sense as things stand. The message is for whoever sent it."""


class Ledger(Struct):
    tool: str
    odometer: Odometer = field(default_factory=Odometer)
    edges: list[Edge] = []
    """The last day's, in order; the last is in use."""

    @property
    def used_s(self) -> float:
        """The clock time of its last cut or change."""
        return max(
            self.odometer.marked_s, self.edges[-1].started_ns / SECOND_NS if self.edges else 0
        )

    def in_use(self, time_ns: int) -> Edge:
        """A tool that cuts before anyone has declared its edge has one of unknown age."""
        if not self.edges:
            self.edges.append(Edge(f"{self.tool}@{time_ns}", self.tool, 0.0, time_ns, False))
        return self.edges[-1]

    def renew(self, command: NewEdge) -> tuple[Edge, ...]:
        """Returns the edge that came out, if there was one, and the new one."""
        when_ns, boundary_s = self._moment(command)
        changed = []
        if self.edges:
            old = self.edges[-1]
            if command.at_ns is not None and when_ns < old.started_ns and old.known_age:
                raise RefusedError("that is before the edge in use went in; undo that change first")
            boundary_s = max(boundary_s, old.start_s)
            self.edges[-1] = replace(old, end_s=boundary_s, ended_ns=when_ns, reason=command.reason)
            changed.append(self.edges[-1])
        self.edges.append(Edge(command.id, self.tool, boundary_s, when_ns))
        while len(self.edges) > _MOST_EDGES or (
            len(self.edges) > 2 and self.edges[1].started_ns < when_ns - _REACH_NS
        ):
            del self.edges[0]
        return (*changed, self.edges[-1])

    def undo(self, command: Undo) -> tuple[Edge, ...]:
        """Returns the edge that never was, and the one that is in use after all."""
        if len(self.edges) < 2 or self.edges[-1].started_ns < command.time_ns - _REACH_NS:
            raise RefusedError(f"{self.tool} has no edge change in the last 24 hours to undo")
        mistaken = replace(self.edges.pop(), undone=True)
        self.edges[-1] = replace(self.edges[-1], end_s=None, ended_ns=None, reason=None)
        return mistaken, self.edges[-1]

    def place(self, inspection: Inspection) -> tuple[Edge, float]:
        """The edge that was measured, and the odometer when it was in that state."""
        try:
            for flute_um in inspection.flutes_um:
                plausible_wear_um(flute_um)
        except ValueError as slip:
            raise RefusedError(str(slip)) from slip
        when_ns, reading_s = self._moment(inspection)
        by_then = [
            edge for edge in self.edges if inspection.at_ns is None or edge.started_ns <= when_ns
        ]
        if inspection.removed:
            by_then = by_then[:-1]
        if not by_then:
            raise RefusedError(f"no such edge of {self.tool} is on record for that time")
        edge = by_then[-1]
        end_s = self.odometer.reading_s if edge.end_s is None else edge.end_s
        return edge, min(max(reading_s, edge.start_s), end_s)

    def _moment(self, command: NewEdge | Inspection) -> tuple[int, float]:
        if command.at_ns is None:
            return command.time_ns, self.odometer.reading_s
        if command.at_ns > command.time_ns + _CLOCK_SLACK_NS:
            raise RefusedError("that time is in the future; check the date and the time zone")
        if command.at_ns < command.time_ns - _REACH_NS:
            raise RefusedError("that time is more than 24 hours ago, which is too far back")
        return min(command.at_ns, command.time_ns), self.odometer.at(command.at_ns)
