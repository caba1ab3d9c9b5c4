"""A simulated machine. Its channels and tools are those that the machine lists."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from edgelife.plant.values import DurationS, Section


class SimulatorSource(Section):
    kind: Literal["simulator"]
    process: Literal["turning", "milling"] = "turning"
    seed: int = Field(0, ge=0)
    """Mixed with the machine's name, so that machines of one template differ."""

    life_s: DurationS | None = Field(None, alias="life")
    """A typical edge's cutting time to its limit; by default each tool's `life`, or 15 minutes."""
    scatter: float = Field(0.2, ge=0, le=1)
    """The standard deviation of the logarithm of an edge's life."""
    cut_s: DurationS = Field(10.0, alias="cut", ge=0.01)
    air_s: DurationS = Field(4.0, alias="air", ge=0.01)
    """Before each cut."""
    feed_overrides_pct: tuple[Annotated[float, Field(ge=10, le=300)], ...] = Field(
        (100.0,), alias="feed_overrides", min_length=1
    )
    """Each part is cut at one of these, chosen at random."""

    speed: Annotated[float, Field(gt=0)] | Literal["flat_out"] = 1.0
    duration_s: DurationS | None = Field(None, alias="duration")
    """Simulated time, with the head start. Without it the machine never stops."""
    start: AwareDatetime | None = None
    """Fixes the first record's time, and with it every byte of the run."""
    head_start_s: DurationS | None = Field(None, alias="head_start")
    """So much is made flat out at first, as if the machine had been at work that long."""
    block_s: DurationS = Field(0.1, alias="block", ge=0.001)
    """Longer blocks make a simulated week cheaper."""
