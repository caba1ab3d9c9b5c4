"""What inference finds when it sets a tool's cuts against their signature."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from edgelife.messages.record import LARGEST, Count, Finite, Name, Seconds, Value


class LoadTrend(Value, frozen=True):
    """What the rise of an edge's load, over all its parts so far, says of its life."""

    age_s: Seconds
    """The edge's age when this was fitted."""
    rise: Finite
    """0.25 is a quarter above fresh."""
    used: Finite
    """The share of its life that is likely to be gone."""
    life_s: Annotated[float, Meta(gt=0, le=LARGEST)]


class Finding(Value, frozen=True):
    """Something that the cuts show, in words for an operator."""

    kind: Literal["breakage", "sound", "maybe_changed", "unmatched"]
    """`sound` follows a breakage once the edge cuts as its signature says again."""
    message: str = ""
    tool: Name = ""


class PartLoad(Value, frozen=True):
    """One tool's cuts in one part, end to end, beside their signature."""

    job: Name
    length_s: Seconds
    curves: bytes
    """Little-endian float32 at equal steps of `length_s`: the load, then the signature's."""
    scatter: Finite
    """Of the load from part to part, as a share."""
    rise: Finite
    """The area under the load, as a share above a fresh edge's."""
    cuts: Count = 1

    @property
    def load_and_signature(self) -> NDArray[np.float32]:
        """A (2, steps) view of the curves."""
        return np.frombuffer(self.curves, "<f4").reshape(2, -1)
