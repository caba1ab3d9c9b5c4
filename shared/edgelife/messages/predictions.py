"""What the inference service puts on `predictions`: one record for each that it accepts."""

from edgelife.messages.commands import AnyCommand, ChangeReason, Origin
from edgelife.messages.record import Count, Finite, Name, Record, Seconds, Value
from edgelife.messages.signals import Gap
from edgelife.messages.signatures import Finding, LoadTrend, PartLoad
from edgelife.messages.windows import Pass, Window
from edgelife.prior import Prior


class Edge(Value, frozen=True):
    """One cutting edge: an interval on its tool's odometer of cutting time."""

    id: str
    tool: Name
    """As the plant file names it, with "/" and the asset for a sister tool."""
    start_s: Seconds
    started_ns: Count
    known_age: bool = True
    """False if it was already in use when edgelife first saw the tool."""
    end_s: Seconds | None = None
    ended_ns: Count | None = None
    reason: ChangeReason | None = None
    """Why it came out."""
    undone: bool = False
    """It never existed: its interval belongs to the edge before it."""
    origin: Origin = "person"
    """Who said that it went in."""
    parts: Seconds | None = None
    """How many it has made; None if parts are not counted."""
    unwatched_s: Seconds = 0.0
    """How much of its age was assumed and not seen."""
    maybe_two: bool = False
    """The signals suggest a change within it that no one has confirmed or denied."""


class Reading(Value, frozen=True):
    """An inspection, placed on the edge that was measured. `id` is its command's."""

    id: str
    time_ns: Count
    age_s: Seconds
    flutes_um: tuple[float, ...]
    by: Name


class Story(Value, frozen=True):
    """All that has happened to one edge. Whoever is sent one replaces their copy with it."""

    edge: Edge
    readings: tuple[Reading, ...] = ()
    """Those that stand, by age."""
    job: Name = ""
    part_cut_s: Seconds | None = None
    """How long the tool cuts in one part of this job."""
    load: LoadTrend | None = None
    learning: bool = False
    """The tool has no signature in this job yet."""


class Forecast(Value, frozen=True):
    """What a model says of one window or pass: remaining life, wear, or both."""

    rul_s: Finite | None = None
    rul_low_s: Finite | None = None
    rul_high_s: Finite | None = None
    wear_um: Finite | None = None
    wear_sd_um: Finite | None = None


class Prediction(Record, frozen=True):
    """A window, pass or gap, stamped with its edge, and the model's word on it if there is one."""

    observed: Window | Pass | Gap
    edge: Edge
    odometer_s: Seconds
    """The tool's cutting time at the end of `observed`."""
    model: str = ""
    """The tool's model as "name/version", whether or not it spoke."""
    forecast: Forecast | None = None
    caveat: str = ""
    """Why the forecast is doubtful, or why a steady window has none."""
    doubt: Finite = 1.0
    """The factor by which to widen the forecast's interval."""
    prior: Prior | None = None
    """Sent with an edge's first prediction under each model."""
    refusal: str = ""
    """Why a model that was about to take over was turned down."""
    withheld: bool = False
    """The model would have spoken, but for the `caveat`."""
    stories: tuple[Story, ...] = ()
    """Of every edge on the machine whose story this record changed."""
    finding: Finding | None = None
    part_load: PartLoad | None = None
    """The tool has just finished its share of a part."""

    @property
    def age_s(self) -> float:
        return self.odometer_s - self.edge.start_s


class Outcome(Record, frozen=True):
    """A command, and what it did. With a `refusal`, it did nothing."""

    command: AnyCommand
    edges: tuple[Edge, ...] = ()
    """Those that it changed or measured, as they now are; an edge in use comes last."""
    odometer_s: Seconds = 0.0
    """The tool's cutting time now, or for an inspection, when the edge was in that state."""
    refusal: str = ""
