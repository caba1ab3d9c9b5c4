"""A simulated machine."""

from typing import Literal

from edgelife.plant.values import Section


class SimulatorSource(Section):
    kind: Literal["simulator"]
    process: Literal["turning", "milling"] = "turning"
    seed: int = 0
