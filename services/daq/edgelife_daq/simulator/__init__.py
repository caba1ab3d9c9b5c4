"""Lathes and mills made from a physical model. They prove plumbing, never accuracy.

`plan` decides what happens, and `truth` sums that up for tests. `sensors` and `control` turn the
plan into what a plant would be told of it.
"""

from edgelife_daq.simulator.feed import simulate, simulator_feed
from edgelife_daq.simulator.plan import moves
from edgelife_daq.simulator.sensors import DEFAULT_CHANNELS
from edgelife_daq.simulator.truth import Truth, true_wear_um, truth_of
from edgelife_daq.simulator.work import Move

__all__ = [
    "DEFAULT_CHANNELS",
    "Move",
    "Truth",
    "moves",
    "simulate",
    "simulator_feed",
    "true_wear_um",
    "truth_of",
]
