"""Follows one load channel slice by slice, and says in which slices the edge is engaged.

A channel shows the spindle's idle, the surges that change its speed, and cuts. `idle` measures
each slice against the first, `surges` tells the second from the third, and `phases` holds slices
back for as long as it takes to know which they are. Before all that, `lag` undoes the slowness
that `tails` has found in the drive.
"""

from edgelife_features.engagement.follower import Follower
from edgelife_features.engagement.idle import Idle
from edgelife_features.engagement.track import SURGE

__all__ = ["SURGE", "Follower", "Idle"]
