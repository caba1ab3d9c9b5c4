"""What a CNC control reports through an MTConnect agent."""

from edgelife_daq.mtconnect.feed import control_feed

__all__ = ["control_feed"]
