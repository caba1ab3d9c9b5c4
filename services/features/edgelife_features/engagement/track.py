"""What has been learned of one channel, and the slices of it that have been decided."""

from collections.abc import Sequence
from math import inf

from msgspec import Struct, field

from edgelife_features.engagement.idle import Idle
from edgelife_features.engagement.lag import DriveLag
from edgelife_features.engagement.slice import Slice, average, plateau
from edgelife_features.slices import FEEDING, STOPPED

SURGE = -1e-30
"""The load of a slice in a surge. It adds nothing, even under a feed flag, but its sign shows."""
_AT_REST = 0.12
"""Of idle."""
_RUN_UP = 0.8
"""Of idle. Below it, a spindle that starts without a surge is on its way to or from rest."""
_WIDEST_IDLE = 2.2
"""The factor by which idle may rise with the speed, and be believed at once."""
_WIDEST_SLOW_IDLE = 1.5
"""The same for a slow channel, whose first reading after a surge is often a cut's."""
_SAME_IDLE, _MOST_IDLES = 0.14, 8


class Track(Struct, array_like=True):
    idle: Idle
    is_motor: bool
    start_peak: float = 0.0
    """Of the spindle's start from rest; 0 if the channel has shown none."""
    cut_peak: float = 0.0
    """Of the heaviest recent cut that was brief enough for a surge."""
    entry_idle: float = 0.0
    """The idle level from which the latest cut began."""
    resting: bool = False
    """The spindle has come to rest, and has not been seen to idle since."""
    has_left_rest: bool = False
    undershoots: bool = False
    """After a surge, the drive's current has been seen to pause below its true idle."""
    since_cue_s: float = inf
    """Since a change of speed fell due, as it does with a new tool. It holds for one rise."""
    loads: list[float] = []
    shares: list[float] = []
    """How much of each decided slice was cut."""
    unread: list[Slice] = []
    """Slices to be read again, now that more is known. The next comes last."""
    lag: DriveLag = field(default_factory=DriveLag)
    rest_size: float = 0.0
    """What it reads at rest, if the spindle has been seen to start without a surge."""
    idles: list[float] = []
    """The levels at which it has idled between cuts, one for each speed. The latest comes last."""

    @property
    def awaits_start(self) -> bool:
        """It is a motor's, and what passes for its idle may yet prove to be rest."""
        return self.is_motor and not (self.start_peak or self.idle.cut_load)

    def is_rest(self, level: Slice) -> bool:
        """A weak current of the sign opposite to idle's is the brake's, or an offset."""
        is_spindle = self.start_peak or (self.idle.cut_load and not self.idle.is_force)
        most = 1.0 if self.idle.is_steady_current and level.mean * self.idle.mean < 0 else _AT_REST
        is_as_before = level.size < min(2 * self.rest_size, self.idle.size / 2)
        return is_as_before or (bool(is_spindle) and level.size < most * self.idle.size)

    def was_rest(self, level: Slice) -> bool:
        """What has passed for idle is nothing beside this level."""
        size = level.size if self.is_motor else abs(level.mean)
        return not self.idle.is_force and self.idle.size < _AT_REST * size

    def may_be_idle(self, level: Slice) -> bool:
        return (
            level.size < (_WIDEST_SLOW_IDLE if self.idle.is_slow else _WIDEST_IDLE) * self.idle.size
        )

    def has_idled_at(self, level: Slice) -> bool:
        return any(abs(level.size - each) < _SAME_IDLE * each for each in self.idles)

    def note_idle(self) -> None:
        """A cut has left this level and come back to it."""
        size = self.idle.size
        others = [each for each in self.idles if abs(size - each) > _SAME_IDLE * each / 2]
        self.idles = [*others[1 - _MOST_IDLES :], size]

    def settle_at(self, level: Slice) -> None:
        """The level is idle, unless the spindle is at rest."""
        if self.has_left_rest and self.is_rest(level):
            # It has worked without ever idling. Some controls show no load at all in air.
            self.start_peak = self.rest_size = self.idle.cut_load = 0.0
        self.resting, self.has_left_rest = self.is_rest(level), False
        if not self.resting:
            self.idle.move_to(level)

    def learn_air(self, quiet: list[Slice]) -> None:
        """Idle follows these slices, or moves to them if they have all fallen below it."""
        idle, level = self.idle, average(quiet)
        if level.rise < -1 or quiet[-1].rise < -3 or self.is_rest(level):
            flat = plateau(quiet * 2 if len(quiet) < 4 else quiet, 1.0)
            if flat and (self.is_rest(flat) or max([each.rise for each in quiet]) < -0.5):
                self.settle_at(flat)
        elif level.gate != STOPPED and not (self.rest_size and level.size < _RUN_UP * idle.size):
            self.resting = self.has_left_rest = False
            if idle.is_settled and level.rise < -0.2:  # an undershoot is not idle
                quiet = [each for each in quiet if each.rise > -1.5]
                level = average(quiet)
            may_be_light_cut = level.gate == FEEDING and level.rise > 0 and idle.is_settled
            idle.learn(quiet, level, follows=not may_be_light_cut)

    def read_again(self, slices: Sequence[Slice]) -> None:
        self.unread += reversed(slices)

    def add_air(self, slices: Sequence[Slice]) -> None:
        """Under a feed flag they are part of a cut all the same, so their load is kept."""
        self.loads += [each.load if each.gate == FEEDING else 0.0 for each in slices]
        self.shares += [0.0] * len(slices)

    def add_surge(self, slices: Sequence[Slice]) -> None:
        self.loads += [SURGE] * len(slices)
        self.shares += [0.0] * len(slices)

    def add_edge(self, slices: Sequence[Slice]) -> None:
        """A cut enters or leaves within the first of these slices. The others lie further in."""
        edge, inner = slices[:2]
        share = (
            _blurred_share(slices) if self.lag.tails.lag_s else _share(edge, inner, self.idle.mean)
        )
        self.loads.append(edge.load)
        self.shares.append(min(1.0, max(share, 0.01)))


def _share(edge: Slice, inner: Slice, idle_mean: float) -> float:
    """A level that steps shows its duty, and one that ramps shows 3/4 of it.

    A vibration shows only its share of the power.
    """
    shift, inner_shift = abs(edge.mean - idle_mean), abs(inner.mean - idle_mean)
    duty = (shift / edge.load) ** 2 if edge.load else 0.0
    is_ramp = shift < 0.8 * duty * inner_shift
    power = (edge.load / inner.load) ** 2 if inner.load else 1.0
    return max(duty * 4 / 3 if is_ramp else duty, power)


def _blurred_share(slices: Sequence[Slice]) -> float:
    """Undoing a lag spreads a step over two slices, so the outer one counts for little.

    A ramp's foot is spread too thinly to show, so the first slice that does show is all cut.
    """
    edge, inner, further = slices[0].load, slices[1].load, slices[-1].load
    if inner <= edge:
        return 1.0
    straightness = (further - inner) / (inner - edge)
    return float((edge / inner) ** 1.5 + max(0.0, 1.2 * (straightness - 0.15)))
