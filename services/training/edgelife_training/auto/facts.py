"""What a member of the blend is told, what it learns from, and the scale of life left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edgelife_training.auto.wear_signs import Signs
from edgelife_training.survival import Array

NEAR_END = 0.04
"""Life left is learned as a ratio down to this share of a life, and as a difference below it."""


@dataclass(frozen=True, eq=False)
class Facts:
    """Of some rows. Each array has a line for each of them."""

    signs: Signs
    clock: Array
    """What the clock says of the target."""
    age: Array
    """In median lives under the row's conditions."""
    conditions: Array | None
    """Standardised; None unless they set the clock's pace."""


@dataclass(frozen=True, eq=False)
class Examples:
    facts: Facts
    target: Array
    target_sd: Array
    """Zero, unless the target was inferred."""
    weight: Array
    """A column, like `target`. A life's rows share about one unit, as its errors go together."""
    stretch: Array
    """How many times the median the row's conditions make a life last."""
    log_life_sd: float
    """How far the clock expects a new edge's life to lie from its median."""


class Member(Protocol):
    @property
    def columns(self) -> frozenset[int]:
        """The signal columns that it reads."""

    def __call__(self, facts: Facts) -> Array:
        """Its estimate of the target, using only what `tracing` can follow."""


Learner = Callable[[Examples], Member]


# These are spelled out because ONNX Runtime has no sinh or arcsinh in double precision.
def squeezed(share: Array, near_end: float = NEAR_END) -> Array:
    """A share of the median life, on the scale on which life left is learned."""
    x = share / near_end
    value: Array = np.log(x + np.sqrt(x * x + 1))
    return value


def stretched(value: Array, near_end: float = NEAR_END) -> Array:
    """The inverse of `squeezed`, and never below zero."""
    grown = np.exp(np.minimum(np.maximum(value, 0), 10))
    share: Array = (grown - 1 / grown) * (near_end / 2)
    return share
