"""What the history service can tell of the past, for services that may not import it."""

from typing import Protocol

from msgspec import Struct

from edgelife.messages import Edge, Estimate, Event


class Reading(Struct, frozen=True):
    """An inspection, placed on the edge that was measured."""

    time_ns: int
    age_s: float
    flutes_um: tuple[float, ...]
    by: str


class Archive(Protocol):
    """Every method may block, and raises OutageError while the database is away."""

    def edges(self, machine: str, tool: str, most: int) -> list[Edge]:
        """The tool's latest edges, newest first, without those undone."""

    def edge(self, machine: str, edge_id: str) -> Edge | None: ...

    def curve(self, machine: str, edge_id: str, most: int) -> list[Estimate]:
        """The edge's estimates in order, thinned evenly to at most `most`, the last included."""

    def readings(self, machine: str, edge_id: str) -> list[Reading]: ...

    def events(self, machine: str | None, most: int) -> list[Event]:
        """Newest first."""
