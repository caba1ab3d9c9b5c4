"""Finds a machine's cuts, from the channels that show the load and the control's feed flag."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import Cut
from edgelife.messages.windows import LONGEST_CUT_S
from edgelife_features import engagement
from edgelife_features.compiling import Records, compiled
from edgelife_features.engagement import FOLLOWER, Floats
from edgelife_features.layout import ChannelLayout
from edgelife_features.slices import FEEDING, OPEN

_SECTION_S = 5.0
_AIR_MEMORY_S = 1.0
_FLOOR = 0.003  # of the highest level that a channel has had in cut
_RESPONDS = 0.25  # of the time that the most responsive channel has been above idle
_STEP, _GATE, _PARTS, _BLOCK, _FOLLOWED = range(5)
"""A slice is a row of these, then each follower's load and share, then each sensor's moments."""


class Slices(NamedTuple):
    """The time that one window adds."""

    step_s: float
    control: NDArray[np.int64]
    """(slices, the gate, the part counter and the block)."""
    moments: Floats
    """(slices, sensors, mean and standard deviation); NaN for a faulty sensor."""
    speed_rpm: float


class Found(NamedTuple):
    cuts: tuple[Cut, ...]
    open_cut_s: float
    """The time newly found to be cut, where the control left that to the signals."""
    follower: int | None
    """Of the channel that shows the load now; None if no sound one does."""
    engaged: bool
    """That channel has been above idle in these slices."""


class CutFinder(Struct, array_like=True):
    followers: bytearray
    in_air: bytearray
    """Each sensor's mean in air; NaN until it has been seen there."""
    highest: bytearray
    """Each sensor's highest level in cut."""
    undecided: bytes = b""
    cut_s: float = 0.0
    """The length so far of the cut under way."""
    is_section: bool = False
    air_s: float = 0.0
    """Since the last cut ended, or the tool was changed."""

    @classmethod
    def unknown(cls, layout: ChannelLayout) -> Self:
        followers = np.zeros(len(layout.load_slots), FOLLOWER)
        followers["is_force"] = layout.load_kind == "force"
        followers["is_motor"] = layout.loads_are_motors
        followers["indexed_s"] = np.inf
        in_air = np.full(len(layout.sensors), np.nan)
        return cls(bytearray(followers), bytearray(in_air), bytearray(in_air.nbytes))

    @property
    def following(self) -> Records:
        return np.frombuffer(self.followers, FOLLOWER)

    @property
    def is_resting(self) -> bool:
        """Every motor that is followed stands still."""
        resting = self.following["resting"]
        return bool(resting.size and resting.all())

    def idle_of(self, follower: int) -> tuple[float, float, bool]:
        """Its mean and standard deviation in air, and whether it has been seen there."""
        one = self.following[follower]
        variance = one["spread"] ** 2 + 0.8 * (one["mean_jitter"] ** 2 + one["spread_jitter"] ** 2)
        return float(one["mean"]), float(variance**0.5), bool(one["idle_s"])

    def zeros(self, layout: ChannelLayout) -> Floats:
        """What each sensor is measured from: a force's reading in air, and otherwise 0."""
        in_air = np.frombuffer(self.in_air)
        return np.where(layout.is_force & (in_air == in_air), in_air, 0.0)

    def assume_in_cut(self) -> None:
        """A recording has no air at its start, so its first level is not idle."""
        phases = self.following["phase"]
        phases[phases == engagement.UNKNOWN] = engagement.ASSUMED_IN_CUT

    def interrupt(self) -> None:
        """The tool has changed, or samples are lost: whatever was under way is over."""
        following = self.following
        following["undecided"] = following["low_slices"] = following["indexed_s"] = 0
        # What is left of an excursion then is the spindle's, on a machine where that shows.
        surging = (following["phase"] == engagement.OUT) & (following["start_peak"] > 0)
        following["suspect"] |= surging
        following["leapt"] |= surging
        following["after_index"] |= surging
        following["confirmed"] &= ~surging
        following["out_s"][surging], following["indexed_s"][surging] = 1e-3, np.inf
        self.undecided, self.cut_s, self.is_section, self.air_s = b"", 0.0, False, 0.0

    def find(self, slices: Slices, layout: ChannelLayout) -> Found:
        count, followers = len(slices.control), len(layout.load_slots)
        moments_at = _FOLLOWED + 2 * followers
        earlier = np.frombuffer(self.undecided).reshape(-1, moments_at + 2 * len(layout.sensors))
        rows = np.empty((len(earlier) + count, earlier.shape[1]))
        rows[:-count], new = earlier, rows[-count:]
        new[:, _STEP], new[:, _GATE:_FOLLOWED] = slices.step_s, slices.control
        new[:, moments_at:] = slices.moments.reshape(count, -1)
        loads = rows[:, _FOLLOWED:moments_at:2]
        shares = rows[:, _FOLLOWED + 1 : moments_at : 2]
        following = self.following
        for which, slot in enumerate(layout.load_slots):
            engagement.follow(
                slices.moments[:, slot], slices.control[:, 0], slices.step_s, slices.speed_rpm,
                following, which, loads[:, which], shares[:, which],
            )  # fmt: skip
        heard = self._heard(loads, layout)
        load, share, decided = _combine(
            rows[:, _GATE], loads, shares, following, np.array(heard, np.int64)
        )
        self.undecided = rows[decided:].tobytes()
        moments = rows[:decided, moments_at:].reshape(decided, len(layout.sensors), 2)
        cuts, open_cut_s = self._report(rows[:decided], load, share, moments, heard, layout)
        if not heard:
            return Found(cuts, 0.0, None, False)
        loudest = heard[0] if len(heard) == 1 else max(heard, key=lambda each: loads[:, each].sum())
        return Found(cuts, open_cut_s, loudest, bool(shares[-count:, loudest].any()))

    def _heard(self, loads: Floats, layout: ChannelLayout) -> list[int]:
        """Motors add up, as a lathe may have two spindles.

        Of other channels, the first that responds to cuts and is not at rest is heard.
        """
        sound = [which for which, load in enumerate(loads[-1].tolist()) if load == load]
        if layout.loads_are_motors or loads.shape[1] < 2:
            return sound
        following = self.following
        engaged_s = (following["engaged_s"] * ~following["resting"]).tolist()
        first = next(each for each, s in enumerate(engaged_s) if s >= _RESPONDS * max(engaged_s))
        return [first] if first in sound else [] if max(engaged_s) else sound[:1]

    def _most(self, field: str, heard: list[int]) -> float:
        values = self.following[field].tolist()
        return float(min(max((values[which] for which in heard), default=0.0), 1e9))

    def _idle(self, heard: list[int]) -> float:
        turning = [one for one in self.following[heard] if not one["resting"]]
        return min(sum(abs(float(one["mean"])) for one in turning), 1e30)

    def _report(
        self,
        rows: Floats,
        load: Floats,
        share: Floats,
        moments: Floats,
        heard: list[int],
        layout: ChannelLayout,
    ) -> tuple[tuple[Cut, ...], float]:
        """Each run of slices in cut becomes a piece of a cut, and each run in air ends one."""
        cuts: list[Cut] = []
        open_cut_s, in_air = 0.0, np.frombuffer(self.in_air)
        for start, end in pairwise(_runs(share[: len(rows)])):
            span_s = float(rows[start:end, _STEP].sum())
            if not share[start]:
                if self.cut_s and not cuts:
                    cuts.append(Cut(self.cut_s, 0.0, ended=True))
                _learn_air(moments[start:end], rows[start:end, _STEP], in_air)
                self.cut_s, self.is_section, self.air_s = 0.0, False, self.air_s + span_s
                continue
            length_s = float(rows[start:end, _STEP] @ share[start:end])
            fed = bool(rows[start, _GATE] == FEEDING)
            open_cut_s += 0.0 if fed else length_s
            is_long = self.cut_s + length_s >= (_SECTION_S if self.is_section else LONGEST_CUT_S)
            piece = Cut(
                at_s=self.cut_s,
                length_s=length_s,
                ended=end < len(rows) or is_long,
                load=load[start:end].astype("<f4").tobytes(),
                channels=_levels_and_ripples(
                    moments[start:end], self.zeros(layout), np.frombuffer(self.highest)
                ).tobytes(),
                after_s=self.air_s,
                fed=fed,
                surged=fed and bool(load[start:end].min() < 0),
                block=int(rows[(start + end) // 2, _BLOCK]),
                parts=None if rows[start, _PARTS] < 0 else int(rows[start, _PARTS]),
                faintest=self._most("faintest", heard),
                idle=0.0 if self.cut_s or layout.load_kind == "force" else self._idle(heard),
                refresh_s=self._most("refresh_s", heard),
            )
            cuts.append(piece)
            self.cut_s, self.air_s = 0.0 if is_long else self.cut_s + length_s, 0.0
            self.is_section |= is_long
        return tuple(cuts), open_cut_s


@compiled
def _combine(
    gates: Floats, loads: Floats, shares: Floats, following: Records, heard: NDArray[np.int64]
) -> tuple[Floats, Floats, int]:
    """Each slice's load and share of cut, and how many slices are decided."""
    load, share = np.full(len(gates), 0.0 if len(heard) else np.nan), np.zeros(len(gates))
    for place in range(len(gates)):
        share[place] = gates[place] == FEEDING
        for which in heard:
            waits = gates[place] == OPEN or (gates[place] == FEEDING and following[which].suspect)
            if waits and np.isnan(shares[place, which]):
                return load, share, place
            if gates[place] == FEEDING or (gates[place] == OPEN and shares[place, which]):
                load[place] += loads[place, which]
                if gates[place] == OPEN:
                    share[place] = max(share[place], shares[place, which])
    return load, share, len(gates)


def _runs(share: Floats) -> list[int]:
    """Where cut and air alternate, with both ends."""
    in_cut = share > 0
    changes = (np.flatnonzero(in_cut[1:] != in_cut[:-1]) + 1).tolist()
    return [0, *changes, len(share)] if len(share) else []


@compiled
def _learn_air(moments: Floats, steps_s: Floats, in_air: Floats) -> None:
    """The slices next to a cut are left out, if there are others."""
    margin = min(2, (len(moments) - 1) // 2)
    for place in range(margin, len(moments) - margin):
        weight = min(1.0, steps_s[place] / _AIR_MEMORY_S)
        for slot in range(len(in_air)):
            mean = moments[place, slot, 0]
            if np.isnan(in_air[slot]):
                in_air[slot] = mean
            elif np.isfinite(mean):
                in_air[slot] += weight * (mean - in_air[slot])


@compiled
def _levels_and_ripples(moments: Floats, zeros: Floats, highest: Floats) -> NDArray[np.float32]:
    """A ripple is a geometric mean, which the jolts of entry and exit hardly move.

    Both have a floor, or the noise of a drive at rest would seem to leap and fall.
    """
    result = np.empty((len(zeros), 2), np.float32)
    for slot in range(len(zeros)):
        level = log_ripple = 0.0
        for place in range(len(moments)):
            mean, spread = moments[place, slot]
            level += np.hypot(mean - zeros[slot], spread) / len(moments)
            log_ripple += np.log(spread + _FLOOR * max(highest[slot], abs(mean))) / len(moments)
        highest[slot] = level if level > highest[slot] else highest[slot]
        result[slot] = np.hypot(level, 10 * _FLOOR * highest[slot]), np.exp(log_ripple)
    return result
