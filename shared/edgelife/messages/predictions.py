"""What the inference service puts on `predictions`: one record for each that it accepts."""

from edgelife.messages.commands import AnyCommand, ChangeReason, Origin
from edgelife.messages.record import Count, Finite, Name, Record, Seconds, Value
from edgelife.messages.signals import Gap
from edgelife.messages.signatures import Finding, LoadTrend, PartLoad
from edgelife.messages.tools import Listing, ToolSettings
from edgelife.messages.windows import Pass, Window
from edgelife.prior import Prior

IDLE_PARTS = 3
"""A tool that has been in use for this many parts without cutting is not seen to age."""


class Edge(Value, frozen=True):
    """One cutting edge: an interval on its tool's odometer of cutting time."""

    id: str
    tool: Name
    """As the plant file names it, with "/" and the asset for a sister tool."""
    start_s: Seconds
    started_ns: Count
    known_age: bool = True
    """False if it was in use before edgelife first saw the tool, or if an outage hid its work."""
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
    by: Name = ""
    """Who first said that it went in."""


class Reading(Value, frozen=True):
    """An inspection, placed on the edge that was measured. `id` is its command's."""

    id: str
    time_ns: Count
    age_s: Seconds
    flutes_um: tuple[float, ...]
    by: Name


class Stint(Value, frozen=True):
    """All of an edge's work in one job."""

    job: Name
    cut_s: Seconds
    parts: Seconds
    used: Seconds | None = None
    """The share of the tool's count in that job that this was; None if it has no count there."""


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
    settings: ToolSettings = ToolSettings()
    """Those in force. The count is that of `job`, or the control's if the plant has none."""
    age_s: Seconds = 0.0
    """When this was told."""
    counted_s: Seconds = 0.0
    """The age at which the last of `edge.parts` was finished."""
    other_jobs: tuple[Stint, ...] = ()
    """The rest of its age and parts belong to `job`."""
    counter_used: Seconds = 0.0
    """The share of the control's limit that its life counter has reached, if that is the count."""
    idle_parts: Count = 0
    """How many parts in a row the tool has been in use for without being seen to cut."""
    parked: bool = False
    """Its station holds another tool for now."""
    forgotten: bool = False
    """The tool is no longer followed, so this is the last that is told of its edge."""
    from_version_1: bool = False
    """Made from a record of release 0.1.0: it has no settings, and at most the newest reading."""
    lost_sight: bool = False
    """Its age is unknown because it may have cut in an outage, and nothing counted how much."""

    @property
    def not_ageing(self) -> bool:
        return self.idle_parts >= IDLE_PARTS


class Forecast(Value, frozen=True):
    """What a model says of one window or pass: remaining life, wear, or both."""

    rul_s: Finite | None = None
    rul_low_s: Finite | None = None
    rul_high_s: Finite | None = None
    wear_um: Finite | None = None
    wear_sd_um: Finite | None = None


class Prediction(Record, frozen=True, tag="Prediction"):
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
    findings: tuple[Finding, ...] = ()
    part_load: PartLoad | None = None
    """The tool has just finished its share of a part."""
    job: Name = ""
    """The machine's."""
    listings: tuple[Listing, ...] = ()
    """Of every tool whose entry in the catalogue is new or changed, as after a restart."""
    unfamiliar: bool = False
    """The model has no lives like this edge's, as on a new machine or in a new job."""

    @property
    def age_s(self) -> float:
        return self.odometer_s - self.edge.start_s


class Outcome(Record, frozen=True, tag="Outcome"):
    """A command, and what it did. With a `refusal`, it did nothing."""

    command: AnyCommand
    refusal: str = ""
    stories: tuple[Story, ...] = ()
    """Of every edge whose story it changed. A tool's edge in use comes after its others."""
    listings: tuple[Listing, ...] = ()
    job: Name = ""
    """The machine's, after the command."""
    tool: Name = ""
    """The full name of the tool that the command named."""
    note: str = ""
    """For the sender, if it was taken otherwise than they may expect."""
    repeat: bool = False
    """It was taken before under this id, or someone else had said the same, and counts once."""
