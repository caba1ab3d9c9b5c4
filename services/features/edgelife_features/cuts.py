"""Tells cutting from air, by the load's standing against an idle level that it learns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS
from edgelife_features import idle
from edgelife_features.compiling import Records
from edgelife_features.framing import Frame
from edgelife_features.layout import Layout
from edgelife_features.statistics import ENOUGH_SAMPLES, Samples
from edgelife_features.steadiness import Steadiness
from edgelife_features.timeline import SNAP_NS, Gate

_STAYS_IN_CUT = 0.6  # of the rise that it takes to enter
_LEFT_THE_WORK = 0.1  # of the cut's own load, which allows for an offset that drifted in cut
FALL_TO_AIR = 0.5
"""While idle is unknown, a level below this share of the cut's is air."""
_SPINDLE_STOPPED = 0.25  # of idle
_IDLE_MEMORY_S = 10.0
_SURELY_AIR = 0.4  # of the rise that it takes to enter; idle must not climb along a slow entry
_HUMS_IN_AIR = ("current", "power", "vibration", "sound")


class Reading(NamedTuple):
    """What the sensors and the control say of one frame."""

    frame: Frame
    gate: Gate | None
    """None if it changed during the frame."""
    summaries: Records
    usable: idle.Flags
    samples_of: Callable[[int], Samples]


class Verdict(NamedTuple):
    contact: bool
    """The load is above idle."""
    steady: bool
    load: float
    slot: int


class CutDetector(Struct, array_like=True):
    idles: bytearray
    starts_in_cut: bool = False
    load_slot: int | None = None
    """Fixed by the first steady cut, so that loads compare from then on."""
    contact_since_ns: int | None = None
    """The end of this cut's first window."""
    steadiness: Steadiness = field(default_factory=Steadiness)
    cut_load: float = 0.0
    """The last steady load, until idle has been learned again."""
    last_rms: float = 0.0
    was_in_air: bool = False

    @classmethod
    def unknown(cls, channels: int) -> "CutDetector":
        return cls(bytearray(np.full(2 * channels, np.nan)))

    def zeros(self, layout: Layout) -> NDArray[np.float64]:
        """What each channel's features are measured from: a force's reading in air, else 0."""
        means = np.frombuffer(self.idles)[::2]
        return np.where(layout.is_force & ~np.isnan(means), means, 0.0)

    def judge(self, reading: Reading, layout: Layout) -> Verdict | None:
        """None if no sound channel shows the load."""
        frame, idles = reading.frame, np.frombuffer(self.idles, idle.IDLE)
        standings = idle.compare(reading.summaries, idles, layout.is_force)
        if (slot := self._load_slot(reading.usable, standings, layout)) is None:
            return None
        in_cut = self.starts_in_cut or frame.tally.feeding_s > 0
        if (
            math.isnan(idles[slot].item()[0])
            and frame.whole
            and reading.gate == "open"
            and not in_cut
        ):
            _take_first_idle(reading, idles, standings, slot)
            standings = idle.compare(reading.summaries, idles, layout.is_force)

        load, rise, fall = standings[slot].item()
        idle_level = idles[slot].item()
        if math.isnan(idle_level[0]):
            idle_level, fall = (0.0, 0.0), math.inf
            load = load if in_cut else 0.0
            contact = in_cut and self._is_still_in_first_cut(load)
        else:
            needed = 1 if self.contact_since_ns is None else _STAYS_IN_CUT
            contact = rise > needed and load > _LEFT_THE_WORK * self.cut_load

        may_cut = reading.gate not in ("stopped", "not_feeding")
        if contact and may_cut:
            self.was_in_air = False
            steady = self._is_steady(reading, slot, load, idle_level)
            return Verdict(True, steady, load, slot)
        self.contact_since_ns, self.steadiness = None, Steadiness()
        if self._shows_idle(reading, slot, layout.kinds[slot], idle_level, rise, fall):
            hop_s = min((frame.end_ns - frame.start_ns) / SECOND_NS, _IDLE_MEMORY_S)
            weight = hop_s / (hop_s + _IDLE_MEMORY_S)
            idle.learn(reading.summaries, standings, reading.usable, idles, weight)
            self.cut_load, self.starts_in_cut = 0.0, False
        return Verdict(False, False, load, slot)

    def _load_slot(self, usable: idle.Flags, standings: Records, layout: Layout) -> int | None:
        """Among the sound channels of the best kind, the first that is above idle."""
        if self.load_slot is not None:
            return self.load_slot if usable[self.load_slot] else None
        slots = np.flatnonzero(usable & (layout.load_ranks >= 0))
        if not slots.size:
            return None
        slots = slots[layout.load_ranks[slots] == layout.load_ranks[slots].min()]
        return int(slots[np.argmax(standings["rise"][slots] > 1)])

    def _is_still_in_first_cut(self, level: float) -> bool:
        """Before any air has been seen, there is only the cut's own level to go by."""
        if not self.cut_load:  # there is no entry to wait out
            self.contact_since_ns, self.cut_load = 0, level
            self.steadiness = Steadiness(before=level)
        return level >= FALL_TO_AIR * self.cut_load

    def _is_steady(
        self, reading: Reading, slot: int, load: float, idle_level: tuple[float, float]
    ) -> bool:
        frame = reading.frame
        if self.contact_since_ns is None:
            self.contact_since_ns = frame.end_ns
        entered = frame.start_ns + SNAP_NS >= self.contact_since_ns
        if not (entered and frame.whole and reading.gate):
            return False
        steady = self.steadiness.judge(load, reading.samples_of(slot), idle_level, frame)
        if steady:
            self.load_slot, self.cut_load = slot, load
        return steady

    def _shows_idle(
        self,
        reading: Reading,
        slot: int,
        kind: str,
        idle_level: tuple[float, float],
        rise: float,
        fall: float,
    ) -> bool:
        """Whether a frame without contact is one to learn idle from."""
        now, frame = reading.summaries[slot], reading.frame
        rms, last_rms = math.hypot(now["mean"], now["std"]), self.last_rms
        follows_cut = not self.was_in_air
        self.last_rms, self.was_in_air = rms, True
        if not frame.whole or reading.gate in (None, "stopped"):
            return False
        if fall == math.inf:  # idle is unknown
            return self.starts_in_cut or reading.gate != "open"
        has_settled = not follows_cut and abs(rms - last_rms) <= 0.2 * rms
        if fall > 1 and rise < 1:
            if self.load_slot is None or kind not in _HUMS_IN_AIR:
                return True
            idle_rms = math.sqrt(idle_level[0] ** 2 + idle_level[1])
            return has_settled and rms > _SPINDLE_STOPPED * idle_rms
        if reading.gate == "feeding":  # a light cut may be under way
            return False
        return has_settled if rise > 1 else rise < _SURELY_AIR and not follows_cut


def _take_first_idle(reading: Reading, idles: Records, standings: Records, slot: int) -> None:
    """With nothing to go by, the first window is air; or its start is, if that is much quieter."""
    idle.learn(reading.summaries, standings, reading.usable, idles, 1.0)
    samples = reading.samples_of(slot)
    start = samples[: len(samples) // 8].astype(np.float64)
    if len(start) >= ENOUGH_SAMPLES and np.mean(start**2) < 0.1 * np.mean(samples**2):
        idles[:] = (np.nan, np.nan)
        idles[slot] = (start.mean(), start.var())
