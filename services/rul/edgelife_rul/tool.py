"""One tool, as rul knows it: the edge in it, the one before, its model and its pace."""

from msgspec import Struct, field
from msgspec.structs import replace

from edgelife.messages import Estimate, Story, ToolSettings
from edgelife.prior import Prior
from edgelife_rul.estimating.count import CountLeft, count_left
from edgelife_rul.estimating.edge_in_use import EdgeInUse
from edgelife_rul.estimating.pace import Pace
from edgelife_rul.inherited import Inherited


class Latch(Struct):
    """The two wear alarms of the edge in use."""

    level: int = 0
    """1 from change soon on, and 2 from change now. Only a correction lowers it."""
    corrected: bool = False
    """The story has been corrected since the last estimate."""
    doubted_at: tuple[float, float] | None = None
    """The age and the parts at which someone called the alarm false."""


class ToolState(Struct):
    life: EdgeInUse
    earlier: EdgeInUse | None = None
    """Keeps the forecasts of the edge before, for an undo."""
    earlier_breakage: str = ""
    """The alarm that stood when it came out."""
    model: str = ""
    prior: Prior | None = None
    caveat: str = ""
    pace: Pace = field(default_factory=Pace)
    latch: Latch = field(default_factory=Latch)
    inherited: Inherited | None = None
    estimate: Estimate | None = None

    @property
    def part_cut_s(self) -> float | None:
        inherited_s = self.inherited.part_cut_s if self.inherited else None
        return self.life.story.part_cut_s or inherited_s

    @property
    def unwatched_s(self) -> float:
        edge = self.life.edge
        inherited_s = self.inherited.unwatched_s.get(edge.id, 0.0) if self.inherited else 0.0
        return edge.unwatched_s + inherited_s

    @property
    def count(self) -> CountLeft:
        return count_left(self.life.story, self.life.age_s, self.part_cut_s)

    def change_edge(self, story: Story) -> None:
        """Makes this edge the one in use: a new one, or the one before if that has come back."""
        if self.earlier and self.earlier.edge.id == story.edge.id:
            self.life, self.earlier = self.earlier, None
        else:
            self.life, self.earlier = EdgeInUse(story), self.life
        self.caveat, self.latch = "", Latch()

    def follow(self, story: Story) -> None:
        """Replaces the story of the edge in use, and rebuilds whatever came of the old one."""
        life = self.life
        old, reading = life.story, life.reading
        life.story, life.age_s = story, story.age_s
        if story.part_cut_s and self.inherited:
            self.inherited.part_cut_s = None
        self.reconsider()
        told_otherwise = _premises(old) != _premises(story) and not old.from_version_1
        if reading != life.reading or told_otherwise:
            self.latch.corrected = True

    def completed(self, story: Story, settings: ToolSettings) -> Story:
        """A story from release 0.1.0, with its settings. Its reading is kept apart from now on."""
        age_s = story.age_s
        if story.readings:  # its age is then that at the reading
            self.inherited = self.inherited or Inherited()
            self.inherited.keep_readings(story)
            age_s = max(age_s, self.life.age_s)
        return replace(story, readings=(), settings=settings, age_s=age_s)

    def reconsider(self) -> None:
        story = self.life.story
        reading = story.readings[-1] if story.readings else None
        if self.inherited and (older := self.inherited.latest_reading(story)):
            reading = reading if reading and reading.age_s >= older.age_s else older
        if reading or self.life.reading or self.prior is None:
            self.life.go_by(reading, self.prior, self.count)


def _premises(story: Story) -> tuple[object, ...]:
    """If any of these changes, an alarm may have been raised on grounds that no longer hold."""
    return story.settings, story.edge.known_age, story.part_cut_s is None
