"""Which channels a machine's windows hold, in which order, and what is computed from each."""

from collections.abc import Sequence

import numpy as np

from edgelife.columns import pack_columns
from edgelife.plant import Machine
from edgelife.plant.signals import Channel
from edgelife_features.extras import EXTRAS
from edgelife_features.statistics import FEATURES, Indices

_UNDECLARED = Channel.model_validate({})
_BEST_LOAD_FIRST = (
    "force", "power", "current", "vibration", "acoustic_emission", "sound", "other", "voltage",
)  # fmt: skip
_MOTORS = ("power", "current")
_MOST_LOADS = 8


class ChannelLayout:
    """Each channel has a slot in a window's arrays: sensors first, then conditions."""

    def __init__(self, machine: Machine, seen: Sequence[str]) -> None:
        channels = machine.channels or dict.fromkeys(seen, _UNDECLARED)
        sensors = {name: each for name, each in channels.items() if each.role == "sensor"}
        self.sensors = tuple(sensors)
        self.conditions = tuple(name for name, each in channels.items() if each.role == "condition")
        self.slot = {name: slot for slot, name in enumerate(self.sensors + self.conditions)}
        self._slots: dict[tuple[str, ...], Indices] = {}

        kinds = [each.kind for each in sensors.values()]
        self.is_force = np.array([kind == "force" for kind in kinds], bool)
        self.ranges = np.array([each.range or (np.nan, np.nan) for each in sensors.values()])
        self.ranges = self.ranges.reshape(-1, 2)
        may_be_load = {
            slot: each.kind
            for slot, (name, each) in enumerate(sensors.items())
            if machine.load in (None, name)
        }
        self.load_kind = min(may_be_load.values(), key=_BEST_LOAD_FIRST.index, default="other")
        best = [slot for slot, kind in may_be_load.items() if kind == self.load_kind]
        self.load_slots = best[:_MOST_LOADS]
        """The sensors in which cuts are sought."""
        self.is_load = np.isin(np.arange(len(sensors)), self.load_slots)
        self.loads_are_motors = self.load_kind in _MOTORS
        self.is_motor = np.array([kind in _MOTORS for kind in kinds], bool)
        self.extras = [
            (name, each, extra)
            for name, each in sensors.items()
            for extra in EXTRAS
            if extra.names(each)
        ]
        self.columns = pack_columns(
            [(self.sensors, FEATURES)]
            + [((name,), extra.names(each)) for name, each, extra in self.extras]
        )

    def slots(self, channels: tuple[str, ...]) -> Indices:
        """Of a task's channels; -1 for one that is not used."""
        if channels not in self._slots:
            self._slots[channels] = np.array([self.slot.get(name, -1) for name in channels])
        return self._slots[channels]
