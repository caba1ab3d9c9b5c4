"""What release 0.1.0 kept in the rul stage alone, and stories therefore lack."""

from msgspec import Struct

from edgelife.messages import Reading, Story


class Inherited(Struct):
    readings: list[tuple[str, float, float]] = []
    """The edge, the odometer and the wear in µm."""
    part_cut_s: float | None = None
    unwatched_s: dict[str, float] = {}
    """By edge."""

    def keep_readings(self, story: Story) -> None:
        edge = story.edge
        for reading in story.readings:
            self.readings.append((edge.id, edge.start_s + reading.age_s, max(reading.flutes_um)))

    def latest_reading(self, story: Story) -> Reading | None:
        start_s = story.edge.start_s
        readings = [
            Reading("", 0, max(0.0, odometer_s - start_s), (wear_um,), "")
            for edge, odometer_s, wear_um in self.readings
            if odometer_s > start_s or edge == story.edge.id
        ]
        return max(readings[::-1], key=lambda each: each.age_s, default=None)
