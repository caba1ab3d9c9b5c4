"""How one operation looks on a fresh edge, and how much it scatters."""

import math
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from edgelife_inference.signatures.shortfall import Overlay
from edgelife_inference.signatures.spindle_share import SpindleShare
from edgelife_inference.signatures.whole_cut import Floats, WholeCut

STOP_S = 4.0
"""A pause between cuts in which a part could be changed."""
SLOWEST = 0.05
"""An operation's shape is the mean of its cuts, and then moves by this share with each."""
_LEAST_SHORTFALL_S = 0.03
FORGETS = 0.98
PROVING_ROUNDS = 3
_FOLLOWS_WEAR = 0.3
_BRIEF_SURGE_S = 0.35
_SLIGHT_DOUBT = 0.04
_STEP_DOWN = 0.68
_PLAIN = 2.5
"""A load shows plainly at this many times the faintest that can be told from idle."""


class Comparison(NamedTuple):
    """One cut against its operation. Each figure is the logarithm of a ratio."""

    load: float
    quarters: list[tuple[float, float]]
    """The same for each quarter of the cut, over the load of late, with the quarter's weight."""
    doubt: float
    weight: float
    """Like `doubt`, its operation's."""
    stretch: int = 0
    """Cuts of one round that have the same are sure to be in the same part."""


class Operation(Struct, array_like=True):
    length_s: float
    after_s: float
    opens: float
    """How often it comes first after a tool change or a finished part."""
    block: int
    """0 unless the control has always given the same one."""
    faintest: float
    shape: bytes
    """Float32: the load along the cut, then the least that it has lately been at each step."""
    channels: bytes
    """Float32 logarithms of each level and ripple: as first seen, then as of late."""
    level: float
    """The mean of the shape."""
    worn: float = 0.0
    """The logarithm of the load of late over the shape's."""
    length_sd_s: float = 0.0
    after_sd_s: float = 0.0
    fed: bool = False
    surge_s: float = 0.0
    refresh_s: float = 0.0
    idle: float = 0.0
    seen: float = 1.0
    """The share of rounds in which it shows."""
    cuts: int = 0
    distrusted: int = 0
    """For so many more rounds it raises no alarm, since the edge cut on after its last one."""
    shortfall_s: float = 0.0
    """The greatest that its sound cuts have lately had."""
    spindle: SpindleShare = field(default_factory=SpindleShare)

    @classmethod
    def like(cls, cut: WholeCut) -> Self:
        shape = np.tile(cut.profile(), 2).astype(np.float32).tobytes()
        channels = np.tile(cut.log_channels(), 2).astype(np.float32).tobytes()
        return cls(
            cut.length_s,
            cut.after_s,
            float(cut.opens),
            cut.block,
            cut.faintest,
            shape,
            channels,
            cut.level,
            surge_s=cut.surge_s,
            refresh_s=cut.refresh_s,
            idle=cut.idle,
        )

    @property
    def profile(self) -> NDArray[np.float32]:
        return np.frombuffer(self.shape, np.float32, len(self.shape) // 8)

    @property
    def floor(self) -> NDArray[np.float32]:
        return np.frombuffer(self.shape, np.float32, offset=len(self.shape) // 2)

    @property
    def plain_load(self) -> float:
        """The least load, in the shape's terms, that cannot fail to show."""
        return _PLAIN * self.faintest / math.exp(self.worn)

    @property
    def is_plain(self) -> bool:
        return self.level > self.plain_load

    @property
    def may_begin_part(self) -> bool:
        return self.opens > 0.5 or self.after_s > STOP_S

    @property
    def lightest_in_cut(self) -> float:
        """A cut of it that has less load was not made by a whole edge."""
        return 0.7 * self.level * math.exp(self.worn)

    @property
    def doubt(self) -> float:
        """How far a cut's load may be out because the idle level is, or it is read seldom."""
        by_idle = 0.3 * self.plain_load / _PLAIN / max(self.level, 1e-30)
        return min(by_idle, 1e3) + 0.7 * self.refresh_s / self.length_s

    @property
    def weight(self) -> float:
        """Among the operations of a round: its length, or less if its load is in doubt."""
        return self.length_s / (1 + (self.doubt / _SLIGHT_DOUBT) ** 2)

    @property
    def is_coarse(self) -> bool:
        """Its load is read so seldom, as a control's is, that cuts and ripple are blurred."""
        return self.refresh_s > 0.3

    @property
    def slack_s(self) -> float:
        """How far a cut's length may be from this one's."""
        return 0.1 + 0.03 * self.length_s + max(4 * self.length_sd_s, 2 * self.refresh_s)

    def is_mismeasured(self, load: float) -> bool:
        """A faint cut that seems to have doubled or halved has been set against a wrong idle."""
        is_faint = self.cuts > 0 and not self.is_coarse and self.doubt > 2 * _SLIGHT_DOUBT
        return is_faint and abs(load - self.worn) > math.log(2)

    def is_measured_like(self, cut: WholeCut) -> bool:
        """If its idle level or noise was mistaken, or a surge left out, loads do not compare."""
        return (
            abs(cut.idle - self.idle) <= 1.5 * self.faintest + 0.1 * self.level
            and abs(cut.surge_s - self.surge_s) <= _BRIEF_SURGE_S
            and cut.faintest <= 3 * self.faintest + 0.1 * self.level
        )

    def lean_toward(self, cut: WholeCut) -> None:
        """One that was not measured like it may be how all now are: a cold machine idles higher."""
        self.idle += 0.2 * (cut.idle - self.idle)
        self.surge_s += 0.2 * (cut.surge_s - self.surge_s)
        self.faintest += 0.1 * (cut.faintest - self.faintest)

    def lateness(self, cut: WholeCut) -> float:
        """Between -1 and 1 if the air before the cut was about as long as usual."""
        slack_s = 0.2 + 0.1 * self.after_s + 4 * self.after_sd_s + self.refresh_s
        late_s = cut.after_s - self.after_s
        early_s = 0.2 + 0.5 * self.after_s + self.refresh_s
        return late_s / (slack_s if late_s > 0 else min(slack_s, early_s))

    def may_dip(self, from_s: float, for_s: float) -> bool:
        """Whether its load has been so light over that stretch that it could pass for air."""
        floor, steps_a_second = self.floor, len(self.shape) / 8 / self.length_s
        first = min(round(from_s * steps_a_second), len(floor) - 1)
        stretch = floor[first : first + max(1, round(for_s * steps_a_second))]
        return float(stretch.mean()) < max(self.plain_load, 0.5 * float(self.profile.max()))

    def steps_down_at(self, at_s: float) -> bool:
        """Into a lighter stretch, which may be taken for air on a spindle that has sped up."""
        profile, steps_a_second = self.profile, len(self.shape) / 8 / self.length_s
        first, here, last = (max(0, round((at_s + s) * steps_a_second)) for s in (-0.5, 0.05, 0.28))
        if not first < here < last < len(profile) - 1:
            return False
        return float(profile[here:last].mean()) < _STEP_DOWN * float(profile[first:here].max())

    @property
    def telling_shortfall_s(self) -> float:
        """One that no sound cut of it is expected to reach."""
        unseen_s = 0.15 / max(1, self.cuts) + self.refresh_s * (3 if self.is_coarse else 1)
        early_s = max(self.length_sd_s, 0.03 * self.length_s / math.sqrt(max(1, self.cuts)))
        return _LEAST_SHORTFALL_S + 1.5 * self.shortfall_s + early_s + unseen_s

    def overlay(self, cut: WholeCut) -> Overlay:
        """With no flag, the cut is followed by air for as long as the operation goes on."""
        loads, step_s, profile = cut.loads, cut.step_s, self.profile
        steps = len(loads) if cut.fed else max(len(loads), round(self.length_s / step_s))
        # What is too light to be sure of being found, or told from idle, is not missed.
        profile = profile * ((profile if cut.fed else self.floor) > 0.6 * self.plain_load)
        places = (np.arange(steps) + 0.5) * (step_s * len(profile) / self.length_s) - 0.5
        usual = np.interp(places, np.arange(len(profile)), np.maximum(profile, 0))
        usual[places > len(profile) - 0.5] = 0
        unit = max(self.level, 0.0) + self.faintest / 2 + 1e-30
        got = np.zeros(steps)
        got[: len(loads)] = loads / (unit * math.exp(self.worn))
        if self.spindle.load:  # it goes on climbing under a broken edge
            climb = self.spindle.along(usual > self.faintest, self.length_s / step_s)
            usual = np.maximum(usual - climb / math.exp(self.worn), 0)
            got = np.maximum(got - climb / (unit * math.exp(self.worn)), 0)
        if cut.surge_s:  # what was taken for a surge may have been the cut
            got[: len(loads)][loads < 0] = usual[: len(loads)][loads < 0] / unit
        return Overlay(got, usual / unit, step_s)

    def compare(self, curve: Floats) -> Comparison:
        """Peaks count for no more than their time, since a spindle's surge may be one."""
        profile = self.profile
        weights = 1 / np.maximum(profile, max(self.level, 2 * self.plain_load, 1e-30))
        got, usual = curve * weights, profile * weights
        bounds = np.arange(4) * len(usual) // 4 if len(usual) >= 14 else [0]
        gots, usuals = (
            np.add.reduceat(got, bounds).tolist(),
            np.add.reduceat(usual, bounds).tolist(),
        )
        weight, whole = self.weight, sum(usuals) or 1.0
        quarters = [
            (_log_ratio(a, b) - self.worn, weight * b / whole)
            for a, b in zip(gots, usuals, strict=True)
        ]
        load = _log_ratio(sum(gots), sum(usuals))
        return Comparison(load, quarters, self.doubt, weight)

    def learn(self, cut: WholeCut, curve: Floats, load: float, afresh: bool) -> Floats:
        """Returns its channels against those first seen, and against those of late.

        `afresh` says that the edge is another, so that what was seen of late no longer holds.
        """
        shortfall_s = float(self.overlay(cut).shortfalls_s().max())
        if self.cuts > PROVING_ROUNDS and not self.distrusted:  # it may be a break that was missed
            shortfall_s = min(shortfall_s, 1.5 * self.shortfall_s + _LEAST_SHORTFALL_S)
        self.shortfall_s = max(shortfall_s, FORGETS * self.shortfall_s)
        self.cuts += 1
        slow, quick = max(SLOWEST, 1 / self.cuts), 1.0 if afresh else _FOLLOWS_WEAR
        error_s = cut.length_s - self.length_s
        self.length_s += slow * error_s
        self.length_sd_s += slow * (1.25 * abs(error_s) - self.length_sd_s)
        late_s = min(cut.after_s - self.after_s, self.after_s + 5)
        self.after_s += slow * late_s
        self.after_sd_s += slow * (1.25 * abs(late_s) - self.after_sd_s)
        self.idle += _FOLLOWS_WEAR * (cut.idle - self.idle)
        self.fed, self.refresh_s = cut.fed, max(cut.refresh_s, self.refresh_s)
        self.surge_s += slow * (cut.surge_s - self.surge_s)
        self.opens += slow * (cut.opens - self.opens)
        self.faintest += slow * (cut.faintest - self.faintest)
        self.block = self.block if self.block == cut.block else 0
        self.worn += quick * (load - self.worn)
        self.spindle.learn(curve, self.faintest)

        fresh, shape = curve / math.exp(load), np.frombuffer(self.shape, np.float32).reshape(2, -1)
        shape = shape + np.array([[slow], [SLOWEST]]) * (fresh - shape)
        np.minimum(shape[1], fresh, out=shape[1])
        self.shape, self.level = shape.astype(np.float32).tobytes(), float(shape[0].mean())

        logs = cut.log_channels()
        known = np.frombuffer(self.channels, np.float32).reshape(2, -1)
        known = np.where(np.isnan(known), logs, known)
        against: Floats = logs - known
        known[1] += quick * np.where(against[1] == against[1], against[1], 0.0)
        self.channels = known.astype(np.float32).tobytes()
        return against


def _log_ratio(got: float, usual: float) -> float:
    return math.log(max(got, 1e-3 * usual) / usual) if usual > 0 else 0.0
