"""A channel that cannot be believed. Clipping is no such fault: it only widens the estimate."""

from typing import ClassVar

from msgspec import Struct

from edgelife.messages import AlarmKind, Window
from edgelife_rul.estimating.edge_in_use import EdgeInUse

_SOUND_WINDOWS = 5


class SensorFault(Struct, tag=True):
    kind: ClassVar[AlarmKind] = "sensor_fault"
    per_tool: ClassVar[bool] = False

    sound_windows: int = 0

    def take(self, window: Window, life: EdgeInUse) -> str | None:
        if failures := window.faults and [
            f"{channel} is {fault.replace('_', '-')}"
            for channel, fault in window.faults.items()
            if fault != "clipped"
        ]:
            self.sound_windows = 0
            return f"{', '.join(failures[:5])}. Check the wiring."
        self.sound_windows += 1
        return "" if self.sound_windows == _SOUND_WINDOWS else None
