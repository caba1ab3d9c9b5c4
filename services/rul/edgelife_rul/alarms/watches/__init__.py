"""The alarms that are read off windows. To add one, write its watch and name it in `Watch`.

A watch is a tagged Struct, saved in snapshots, with the `kind` of alarm that it raises and whether
there is one `per_tool` or for the whole machine. Its `take(window, life)` answers with what is
wrong, with "" if all is well, or with None if the window does not tell.
"""

from typing import get_args

from edgelife_rul.alarms.watches.breakage import Breakage
from edgelife_rul.alarms.watches.edge_changed import EdgeChanged
from edgelife_rul.alarms.watches.sensor_fault import SensorFault

Watch = SensorFault | Breakage | EdgeChanged
WATCHES: tuple[type[Watch], ...] = get_args(Watch)
