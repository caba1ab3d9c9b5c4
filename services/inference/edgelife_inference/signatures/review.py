"""What one window shows of one tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edgelife.messages import Finding, PartLoad
from edgelife_inference.signatures.steps import Drop
from edgelife_inference.signatures.trail import Span


class EdgeInCut(NamedTuple):
    tool: str
    id: str
    start_s: float
    known_age: bool

    @property
    def span(self) -> Span:
        return Span(self.start_s, self.known_age)


class Neighbour(Protocol):
    def shift(self, review: "Review") -> float | None:
        """How far its load has lately moved in that job; None if it is the review's own tool."""


@dataclass(slots=True)
class Review:
    edge: EdgeInCut
    job: str
    stations: Mapping[str, Neighbour]
    in_step: bool
    """The last cut was the one expected, so the program is where it is thought to be."""
    held: bool | None = None
    """The feed is held or the sensor is out, which explains a lost load. None if no control would
    tell of a hold."""
    parts: int = 0
    """How many rounds the tool has finished."""
    finding: Finding | None = None
    part_load: PartLoad | None = None
    drop: Drop | None = None
    retell: bool = False
    """The trend has changed, or learning has begun or ended."""

    @property
    def stock_shift(self) -> float:
        """How far the other tools' loads have moved. What they all share is the stock's doing."""
        shifts = [s for each in self.stations.values() if (s := each.shift(self)) is not None]
        return sorted(shifts, key=abs)[(len(shifts) - 1) // 2] if shifts else 0.0
