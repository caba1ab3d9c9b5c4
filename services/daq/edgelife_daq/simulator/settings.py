"""A simulated machine's settings, and the randomness that they seed."""

import numpy as np

from edgelife.plant import Machine
from edgelife.plant.simulator import SimulatorSource


def settings_of(machine: Machine) -> SimulatorSource:
    if not isinstance(machine.source, SimulatorSource):
        raise TypeError("the machine's source is not the simulator")
    return machine.source


def random_stream(name: str, source: SimulatorSource, purpose: str) -> np.random.Generator:
    """Purposes draw apart, so that another channel or rate leaves every edge's life as it was."""
    return np.random.default_rng([source.seed, *f"{name}/{purpose}".encode()])
