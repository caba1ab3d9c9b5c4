"""Tells a surge, in which the spindle starts, brakes or changes speed, from a cut.

A cut gives back the idle level that it left, and a surge ends on another. A surge is also over
within seconds, and since the drive works at its limit, it is either high or a brief point.
"""

from math import inf
from typing import Literal, Self

from msgspec import Struct

from edgelife_features.engagement.contact import Contact
from edgelife_features.engagement.slice import Slice, first_down_to, plateau
from edgelife_features.engagement.track import Track
from edgelife_features.slices import FEEDING, NOT_FEEDING

LONGEST_SURGE_S = 3.5
NUDGE = 0.2
"""The lowest surge worth the name. Like the next four, it is a share of a start's peak."""
_PLAIN_NUDGE, _HIGH, _AT_LIMIT, _LIKE_A_START = 0.4, 0.56, 0.8, 0.9
_NEAR_LIMIT = 0.68
"""A drive that takes long over a change of speed is working at its limit."""
_ABOVE_CUTS = 1.15
"""Times the peak of the heaviest recent cut."""
_MOVED_FAR = 3.0
"""A rise."""
OTHER_SPEED = 0.05
"""The share by which a reported speed must change."""
_RUN_UP_S = 0.8
"""A surge has become high by then, or is over."""
_LONGEST_POINT_S = 0.17
_LONGEST_SPIKE_S = 0.22
"""As an edge breaks."""
_LEAST_BODY_S, _BODY = 0.24, 0.5
"""The cut before such a spike lasts this long, and is under this share of it."""
_UNDERSHOOT_S = 0.6
"""After a heavy load, a drive's current sinks below idle for up to this long."""
_FAR_BELOW, _LONGEST_GAP_S = 0.3, 1.8
"""A surge that lands so far below its peak, on a known idle, need stay there only so long."""
_AT_ONCE_S, _SOON_S = 0.24, 1.6
"""After a tool change. No cut comes at once."""

Verdict = Literal["cut", "surge"] | None
"""None if it is too early to say."""


class Hump(Struct, array_like=True):
    """A rise of the load, from its first slice until the level that follows it is known."""

    is_certain: bool = False
    """It began where no cut can: at rest, or as the tool was changed."""
    is_cued: bool = False
    """A change of speed was due."""
    contact: Contact | None = None
    """The cut that it rose out of."""
    valley: list[Slice] = []
    """Between that cut and it."""
    slices: list[Slice] = []
    peak: float = 0.0
    peak_size: float = 0.0
    is_reversed: bool = False
    """The current has swung toward the sign opposite to idle's."""
    fell_at: int = 0
    """The place of the first slice below half the peak; 0 until there is one."""
    bottom: Slice | None = None
    """Since it fell: the lowest slice, the latest plateau and the lowest plateau."""
    latest: Slice | None = None
    lowest: Slice | None = None
    landing: Slice | None = None
    """The level that it has ended on; None while the load is still on its way."""

    @classmethod
    def from_air(cls, track: Track) -> Self:
        since_s, track.since_cue_s = track.since_cue_s, inf
        if track.resting and track.rest_size:  # a spindle would have idled first
            track.resting, track.rest_size = False, 0.0
        is_at_once = bool(track.start_peak) and since_s < _AT_ONCE_S
        return cls(is_certain=track.resting or is_at_once, is_cued=since_s < _SOON_S)

    @property
    def top(self) -> list[Slice]:
        """Its slices before the fall."""
        return self.slices[: self.fell_at or None]

    def is_spike(self, track: Track) -> bool:
        """It leapt straight out of a cut, and fell again at once."""
        is_brief = 0 < self.fell_at * self.slices[0].step_s < _LONGEST_SPIKE_S
        is_leap = bool(self.contact) and not (self.valley or self.is_reversed)
        return is_brief and is_leap and not track.idle.is_slow

    def ends_in_spike(self, track: Track) -> bool:
        """It was a cut until its last moment, when its load leapt. A drive builds up evenly."""
        rises, step_s = [each.rise for each in self.slices], self.slices[0].step_s
        leap_at = next((at for at, rise in enumerate(rises) if rise > 0.8 * self.peak), 0)
        if self.is_reversed or track.idle.is_slow or leap_at * step_s < _LEAST_BODY_S:
            return False
        is_brief = 0 < (self.fell_at - leap_at) * step_s < _LONGEST_SPIKE_S
        body = rises[: leap_at - 1]  # the slice between holds part of the leap
        return is_brief and 0 < 0.8 * max(body, default=0.0) < body[-1] < _BODY * self.peak

    def may_be_whole_cut(self, track: Track) -> bool:
        is_surge = self.is_reversed or self._is_told(track) or self._is_at_limit(track)
        is_due = self.is_cued and self._is_brief(track)
        return bool(self.latest) and not (is_surge or is_due)

    def is_start(self, track: Track) -> bool:
        return bool(self.fell_at) and (track.resting or self._may_be_first_start(track))

    def end(self, track: Track) -> int:
        """How many of its slices a surge takes up. A cut may have followed."""
        if self.is_reversed or (self.landing and track.is_rest(self.landing)):
            return len(self.slices)
        slices, level = self.slices, self.landing.rise if self.landing else 0.0
        end = first_down_to(slices, level + max(1.0, 0.02 * self.peak), self.fell_at)
        while end + 1 < len(slices) and slices[end].rise > max(slices[end + 1].rise, level):
            end += 1
        return end or 1

    def judge(self, now: Slice, track: Track) -> Verdict:
        """Takes its next slice."""
        idle, size = track.idle, now.size
        self.slices.append(now)
        if now.rise > self.peak:
            self.peak = now.rise
        if size > self.peak_size:
            self.peak_size = size
        if not self.fell_at and now.mean * idle.mean < idle.mean**2 / 2:
            self.is_reversed |= idle.is_steady_current and now.rise > 1
        if track.resting and len(self.slices) * now.step_s > _RUN_UP_S:
            track.has_left_rest = True
        if idle.is_force or not (track.start_peak or self._is_high(track)):
            return "cut" if len(self.slices) > 1 + bool(track.lag.tails.lag_s) else None
        if self.fell_at or now.rise < self.peak / 2 > 0:
            return self._judge_fallen(now, track)
        if self.is_certain and track.may_be_idle(now) and (flat := plateau(self.slices, 0.8)):
            self.landing = flat  # with no surge to be seen
            return "surge"
        patience_s = LONGEST_SURGE_S if self._is_high(track) else _RUN_UP_S + idle.refresh_s
        return "cut" if len(self.slices) * now.step_s > patience_s else None

    def _judge_fallen(self, now: Slice, track: Track) -> Verdict:
        slices, self.fell_at = self.slices, self.fell_at or len(self.slices) - 1
        fallen_s = (len(slices) - self.fell_at) * now.step_s
        if self.bottom is None or now.rise < self.bottom.rise:
            self.bottom = now
        if rises_again := self._rises_again(now, self.bottom, track):
            self.landing = self.latest or self.bottom
        elif abs(now.doubt) < track.idle.least_rise and (
            flat := plateau(slices, max(0.8, 0.01 * self.peak), self.fell_at)
        ):
            self.landing = self.latest = flat
            if (
                track.undershoots
                and self._is_high(track)
                and not self._has_recovered(flat, self.bottom)
            ):
                return None
            self.lowest = flat if not self.lowest or flat.rise < self.lowest.rise else self.lowest
        else:
            return "cut" if fallen_s > 2 * LONGEST_SURGE_S else None
        if is_late := fallen_s > LONGEST_SURGE_S:
            self.landing = self.lowest or self.landing
        is_settled = rises_again or self.is_cued or self.is_reversed or fallen_s >= _UNDERSHOOT_S
        verdict = self._weigh(self.landing, is_settled, is_late, track)
        if verdict == "surge" and self.lowest and not track.undershoots:
            self.landing = self.lowest
        if verdict or not rises_again:
            return verdict
        if not (self._is_told(track) or self._is_at_limit(track)):
            return "cut" if now.rise > 0.8 * self.peak or not self.latest else None  # interrupted
        if now.rise > self.peak / 2 and not self.latest:  # that was only a notch
            self.fell_at, self.bottom = 0, None
        return None

    def _rises_again(self, now: Slice, bottom: Slice, track: Track) -> bool:
        """By more than a drive recovers from an undershoot."""
        if self.is_reversed and not self.latest:  # the current is on its way back through zero
            return False
        base = bottom.rise if self.is_certain else max(bottom.rise, 0.0)
        if now.rise <= base + max(3.0, 0.15 * self.peak) or track.is_rest(bottom):
            return False
        return not track.undershoots or now.size > 1.7 * bottom.size

    def _has_recovered(self, flat: Slice, bottom: Slice) -> bool:
        """The undershoot is over, and the plateau is not the top of a light cut."""
        down_at = first_down_to(self.slices, bottom.rise + 0.1 * self.peak, self.fell_at)
        down_s = (len(self.slices) - down_at) * flat.step_s
        is_air = flat.gate >= NOT_FEEDING or flat.size < 1.25 * bottom.size
        return down_s > (_UNDERSHOOT_S if is_air else 2 * _UNDERSHOOT_S)

    def _weigh(self, landing: Slice, is_settled: bool, is_late: bool, track: Track) -> Verdict:
        """A landing too high for idle may be a cut, so a surge waits for a lower one."""
        if (self.latest and track.is_rest(landing)) or self._is_first_start(landing, track):
            return "surge"
        is_known = (
            bool(self.latest)
            and landing.rise < _FAR_BELOW * self.peak
            and track.has_idled_at(landing)
        )
        surge: Verdict = "surge" if is_late or is_known or track.may_be_idle(landing) else None
        if self._is_told(track):
            return surge
        if self.ends_in_spike(track):
            return "cut"
        if self.contact:
            if surge and self._ends_cut(self.contact, track):
                return "surge"
            if self.is_spike(track) or self.peak < 1.3 * self.contact.highest:
                return "cut"
        is_nudge = self._is_nudge(landing, track)
        if not (
            self._has_moved(landing, track) and (is_nudge or self._is_above_cuts(landing, track))
        ):
            return "cut"
        if not is_settled:
            return None
        if self._is_at_limit(track) and self.latest:
            return "surge"
        # Otherwise this may be a heavy cut's lighter stretch, which will come back to idle.
        is_plain = is_nudge or self.is_reversed or landing.rise < 0.08 * self.peak
        return surge if is_plain or is_late or (is_known and self._has_rested()) else None

    def _has_rested(self) -> bool:
        """For longer than an interrupted cut is out of the work."""
        return (len(self.slices) - self.fell_at) * self.slices[0].step_s > _LONGEST_GAP_S

    def _has_moved(self, landing: Slice, track: Track) -> bool:
        """Whether the speed is another now. A drive may idle alike at two speeds."""
        # With no plateau to go by, the lowest slice may be noise, or an undershoot.
        doubt = abs(landing.doubt) / track.idle.least_rise
        if abs(landing.rise) > 0.8 + doubt if self.latest else landing.rise > 2.5 + doubt:
            return True
        if landing.mean * track.idle.mean < 0:
            return True
        if self._is_reported(landing) and self.fell_at * landing.step_s < _RUN_UP_S:
            return True
        least = max(_LIKE_A_START * track.start_peak, _ABOVE_CUTS * track.cut_peak)
        is_hard_start = track.start_peak > 5 * track.idle.size
        is_like_a_start = self._is_at_limit(track) and self.peak_size > least
        return is_hard_start and is_like_a_start and self._stays_high(track)

    def _is_reported(self, landing: Slice) -> bool:
        speed_rpm = self.slices[0].speed_rpm
        return abs(landing.speed_rpm - speed_rpm) > OTHER_SPEED * speed_rpm

    def _is_nudge(self, landing: Slice, track: Track) -> bool:
        """A slight change of speed. To a slow channel, every short cut is as pointed as one."""
        is_plain = self._is_reported(landing) or self.peak_size > _PLAIN_NUDGE * track.start_peak
        is_likely = self.is_cued or (is_plain and not track.idle.is_slow)
        is_due = self.is_cued and self._is_brief(track) and abs(landing.rise) > _MOVED_FAR
        return bool(self.latest) and (is_due or (is_likely and self._is_pointed(track)))

    def _is_above_cuts(self, landing: Slice, track: Track) -> bool:
        """A rise no higher than recent cuts must have moved idle a long way."""
        is_plain = self.peak_size > _ABOVE_CUTS * track.cut_peak or abs(landing.rise) > _MOVED_FAR
        is_long = self.fell_at * landing.step_s > 1.5 * _RUN_UP_S
        is_plain &= not is_long or self.peak_size > _NEAR_LIMIT * track.start_peak
        return self.is_reversed or (bool(track.start_peak) and self._is_high(track) and is_plain)

    def _is_told(self, track: Track) -> bool:
        """By when it came, or by the control."""
        if self.is_certain or (self.is_cued and self._stays_high(track)):
            return True
        return all(each.gate >= NOT_FEEDING for each in self.top)

    def _ends_cut(self, contact: Contact, track: Track) -> bool:
        """After constant surface speed, a surge brings back the idle level from before the cut."""
        times = self.peak / max(contact.highest, 1.0)
        if self.is_spike(track) or all(each.gate == FEEDING for each in self.top):
            return False
        if self._is_at_limit(track) or (track.idle.is_slow and self._is_high(track)):
            return times > 1.3
        has_drifted = bool(contact.drift)
        if self.valley and self._is_pointed(track):
            return has_drifted or times > 1.5
        return bool(self.valley) and has_drifted and self._is_high(track) and times > 1.3

    def _is_high(self, track: Track) -> bool:
        if track.start_peak:
            return self.is_certain or self.is_reversed or self.peak_size > _HIGH * track.start_peak
        return self.is_certain or self.is_reversed or self._may_be_first_start(track)

    def _stays_high(self, track: Track) -> bool:
        """For longer than the spike of a breaking edge does."""
        top = [each for each in self.top if each.rise > _HIGH * self.peak]
        high = [each for each in top if each.size > _HIGH * track.start_peak > 0]
        return len(high) * self.slices[0].step_s > _LONGEST_SPIKE_S

    def _is_at_limit(self, track: Track) -> bool:
        """Cuts go far above a start only where the spindle is started gently."""
        is_like = _AT_LIMIT * track.start_peak < self.peak_size < 1.3 * track.start_peak
        is_above_cuts = self.peak_size > min(
            _ABOVE_CUTS * track.cut_peak, _LIKE_A_START * track.start_peak
        )
        return is_like and is_above_cuts and not track.idle.is_slow

    def _is_pointed(self, track: Track) -> bool:
        point_s = self.slices[0].step_s * sum([each.rise > 0.8 * self.peak for each in self.top])
        return self._is_brief(track) and point_s < _LONGEST_POINT_S + track.idle.refresh_s

    def _is_brief(self, track: Track) -> bool:
        is_plain = self.peak_size > NUDGE * track.start_peak
        return is_plain and self.fell_at * self.slices[0].step_s < _RUN_UP_S

    def _may_be_first_start(self, track: Track) -> bool:
        idle = track.idle
        return track.awaits_start and abs(idle.mean) <= max(2 * idle.spread, 0.02 * self.peak_size)

    def _is_first_start(self, landing: Slice, track: Track) -> bool:
        is_idle = track.was_rest(landing) and landing.rise < 0.3 * self.peak
        return is_idle and self._may_be_first_start(track)
