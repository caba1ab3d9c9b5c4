"""Finds a machine's cuts, from the channels that show the load and the control's feed flag."""

from itertools import groupby, islice, zip_longest
from math import isnan
from operator import mul
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from edgelife.messages import Cut
from edgelife.messages.windows import LONGEST_CUT_S
from edgelife_features.engagement import Follower, Idle
from edgelife_features.feed_time import FeedTime
from edgelife_features.layout import ChannelLayout
from edgelife_features.levels import Floats, learn_air, levels_and_ripples
from edgelife_features.slices import FEEDING, OPEN

_AIR = -1
_SECTION_S = 5.0
_RESPONDS = 0.25  # of the time that the most responsive channel has been above idle
_PROVEN_S = 30.0
"""A channel that has shown so much cutting is the load, and the ones after it are left alone."""
_GATE, _SPEED, _PARTS, _BLOCK = range(4)


class Slices(NamedTuple):
    """The time that one window adds."""

    step_s: float
    control: NDArray[np.int64]
    """(slices, the gate, the spindle's speed, the part counter and the block)."""
    moments: Floats
    """(slices, sensors, mean and standard deviation); NaN for a faulty sensor."""
    times_contact: bool = True
    """The load can tell the contact from the rest of the time under a feed flag."""
    is_last: bool = False
    """Whatever is under way will be broken off after these slices."""


class Found(NamedTuple):
    cuts: tuple[Cut, ...]
    cut_s: float
    """The time newly found to be cut. That under a flag is left out, unless `times_contact`."""
    idle: Idle | None
    """Of the channel that shows the load now; None if no sound one does."""
    slot: int
    """Of that channel."""
    engaged: bool
    """It has been above idle in these slices."""
    has_contact: bool
    """The load has shown a cut, in these slices or in earlier ones that were decided now."""


class HeldSlices(Struct, array_like=True):
    """Slices that the followers have not yet decided. Each field has an item for each."""

    control: list[list[int]] = []
    steps_s: list[float] = []
    timed_s: list[float] = []
    """Its length if its contact is to be timed under a feed flag, and otherwise 0."""
    moments: bytes = b""

    def add(self, slices: Slices) -> None:
        count = len(slices.control)
        self.control += slices.control.tolist()
        self.steps_s += [slices.step_s] * count
        self.timed_s += [slices.step_s * slices.times_contact] * count
        self.moments += slices.moments.tobytes()

    def drop(self, count: int) -> None:
        self.moments = self.moments[len(self.moments) // len(self.steps_s) * count :]
        del self.control[:count], self.steps_s[:count], self.timed_s[:count]


class CutFinder(Struct, array_like=True):
    followers: list[Follower]
    in_air: bytearray
    """Each sensor's mean in air; NaN until it has been seen there."""
    highest: bytearray
    """Each sensor's highest level in cut."""
    backlog: HeldSlices = field(default_factory=HeldSlices)
    cut_s: float = 0.0
    """The length so far of the cut under way."""
    is_section: bool = False
    air_s: float = 0.0
    """Since the last cut ended, or the tool was changed."""
    feed_time: FeedTime = field(default_factory=FeedTime)

    @classmethod
    def unknown(cls, layout: ChannelLayout) -> Self:
        is_force = layout.load_kind == "force"
        followers = [Follower.unknown(is_force, layout.loads_are_motors) for _ in layout.load_slots]
        in_air = np.full(len(layout.sensors), np.nan)
        return cls(followers, bytearray(in_air), bytearray(in_air.nbytes))

    @property
    def is_resting(self) -> bool:
        """Every motor that is followed stands still."""
        return bool(self.followers) and all(each.track.resting for each in self.followers)

    @property
    def is_slow(self) -> bool:
        """The load is read too seldom to time a contact."""
        return any(each.track.idle.is_slow for each in self.followers)

    def zeros(self, layout: ChannelLayout) -> Floats:
        """What each sensor is measured from: a force's reading in air, and otherwise 0."""
        in_air = np.frombuffer(self.in_air)
        return np.where(layout.is_force & (in_air == in_air), in_air, 0.0)

    def assume_in_cut(self) -> None:
        """A recording has no air at its start, so its first level is not idle."""
        for follower in self.followers:
            follower.starts_in_cut = True

    def interrupt(self) -> None:
        """The tool has changed, or samples are lost: whatever was under way is over."""
        for follower in self.followers:
            follower.interrupt()
        self.cut_s, self.is_section, self.air_s = 0.0, False, 0.0
        self.backlog, self.feed_time = HeldSlices(), FeedTime()

    def find(self, slices: Slices, layout: ChannelLayout) -> Found:
        backlog, earlier = self.backlog, len(self.backlog.steps_s)
        backlog.add(slices)
        slots = self._follow(slices, backlog.control[earlier:], layout)
        heard = [self.followers[layout.load_slots.index(slot)] for slot in slots]
        loads, shares = _added_up(heard, len(backlog.steps_s))
        cuts, cut_s = self._report(loads, shares, heard, layout)
        backlog.drop(len(shares))
        if not heard:
            return Found(cuts, cut_s, None, 0, False, False)
        at = max(range(len(heard)), key=lambda at: _loudness(heard[at])) if len(heard) > 1 else 0
        engaged = heard[at].is_above_idle or any(heard[at].track.shares[earlier:])
        return Found(cuts, cut_s, heard[at].track.idle, slots[at], engaged, any(shares))

    def _follow(self, slices: Slices, control: list[list[int]], layout: ChannelLayout) -> list[int]:
        """Returns the slots that are heard. Motors add up, as a lathe may have two spindles.

        Of other channels, the first that responds to cuts and is not at rest is heard.
        """
        sound, engaged_s = [], {}
        for follower, slot in zip(self.followers, layout.load_slots, strict=True):
            moments = slices.moments[:, slot].tolist()
            follower.follow(moments, control, slices.step_s)
            if slices.is_last:
                follower.conclude()
            follower.keep(len(self.backlog.steps_s))
            if not isnan(moments[-1][0]):
                sound.append(slot)
            engaged_s[slot] = 0.0 if follower.track.resting else follower.engaged_s
            if engaged_s[slot] > _PROVEN_S and not layout.loads_are_motors:
                break
        if layout.loads_are_motors or len(engaged_s) < 2:
            return sound
        most_s = max(engaged_s.values())
        first = next(slot for slot, each_s in engaged_s.items() if each_s >= _RESPONDS * most_s)
        return [first] if first in sound else [] if most_s else sound[:1]

    def _report(
        self, loads: list[float], shares: list[float], heard: list[Follower], layout: ChannelLayout
    ) -> tuple[tuple[Cut, ...], float]:
        """Each run of slices in cut becomes a piece of a cut, and each run in air ends one."""
        cuts: list[Cut] = []
        backlog, cut_s, end, in_air = self.backlog, 0.0, 0, np.frombuffer(self.in_air)
        moments = np.frombuffer(backlog.moments).reshape(len(backlog.steps_s), len(in_air), 2)
        kinds = [
            gate if gate == FEEDING or (share and gate == OPEN) else _AIR
            for (gate, _, _, _), share in zip(backlog.control, shares, strict=False)
        ]
        for kind, run in groupby(kinds):
            start, end = end, end + len(list(run))
            steps_s = backlog.steps_s[start:end]
            if kind == FEEDING:
                length_s = sum(steps_s)
                cut_s += self.feed_time.take(backlog.timed_s[start:end], shares[start:end])
            else:
                length_s = sum(map(mul, steps_s, shares[start:end])) if kind == OPEN else 0.0
                cut_s += length_s + self.feed_time.end()
            if kind == _AIR:
                if self.cut_s and not cuts:
                    cuts.append(Cut(self.cut_s, 0.0, ended=True))
                learn_air(moments[start:end], steps_s[0], in_air)
                self.cut_s, self.is_section, self.air_s = 0.0, False, self.air_s + sum(steps_s)
                continue
            highest = np.frombuffer(self.highest)
            channels = levels_and_ripples(moments[start:end], layout.is_force, in_air, highest)
            measured = backlog.control[start:end], loads[start:end], channels.tobytes()
            cuts.append(self._piece(length_s, end < len(shares), *measured, heard))
        return tuple(cuts), cut_s

    def _piece(
        self,
        length_s: float,
        ended: bool,
        control: list[list[int]],
        loads: list[float],
        channels: bytes,
        heard: list[Follower],
    ) -> Cut:
        is_long = self.cut_s + length_s >= (_SECTION_S if self.is_section else LONGEST_CUT_S)
        fed, parts = control[0][_GATE] == FEEDING, control[0][_PARTS]
        faintest = refresh_s = idle_size = 0.0
        for follower in heard:
            idle = follower.track.idle
            faintest, refresh_s = max(faintest, idle.faintest), max(refresh_s, idle.refresh_s)
            if not (self.cut_s or idle.is_force or follower.track.resting):
                idle_size += abs(idle.mean if fed else follower.track.entry_idle)
        piece = Cut(
            at_s=self.cut_s,
            length_s=length_s,
            ended=ended or is_long,
            load=np.array(loads, "<f4").tobytes(),
            channels=channels,
            after_s=self.air_s,
            fed=fed,
            surged=fed and min(loads) < 0,
            block=control[len(control) // 2][_BLOCK],
            parts=None if parts < 0 else parts,
            faintest=min(faintest, 1e9),
            idle=min(idle_size, 1e30),
            refresh_s=min(refresh_s, 1e9),
        )
        self.cut_s, self.air_s = 0.0 if is_long else self.cut_s + length_s, 0.0
        self.is_section |= is_long
        return piece


def _added_up(heard: list[Follower], count: int) -> tuple[list[float], list[float]]:
    """The load and the share of cut of each slice that is decided.

    A slice in which one motor cuts does not wait for another's doubts.
    """
    if not heard:
        return [np.nan] * count, [0.0] * count
    if len(heard) == 1:
        return heard[0].track.loads, heard[0].track.shares
    decided = min(len(each.track.shares) for each in heard)
    shares = [
        max(each) for each in zip_longest(*(one.track.shares for one in heard), fillvalue=0.0)
    ]
    while len(shares) > decided and not shares[-1]:
        shares.pop()
    loads = zip(*((each.track.loads + each.held_loads)[-count:] for each in heard), strict=True)
    return list(map(sum, islice(loads, len(shares)))), shares


def _loudness(follower: Follower) -> tuple[bool, float]:
    return follower.is_above_idle, sum(follower.track.loads)
