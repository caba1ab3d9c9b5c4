"""Lathes and mills made from a physical model. They prove plumbing, never accuracy."""

from edgelife_daq.simulator.feed import simulate, simulator_feed
from edgelife_daq.simulator.machining import Move, moves, true_wear_um
from edgelife_daq.simulator.sensors import DEFAULT_CHANNELS

__all__ = ["DEFAULT_CHANNELS", "Move", "moves", "simulate", "simulator_feed", "true_wear_um"]
