"""The phases that a load channel goes through. Each reads a slice, and returns the next phase.

Air leads to a Rise, or to a Ledge if the rise is slight. A Rise proves to be a surge or Cutting.
Cutting leads to a Dip, which ends in Air, goes on Cutting, or meets the next Rise.

Air and Cutting decide slices as they come. The others hold them until hindsight tells.
"""

from math import inf
from statistics import median

from msgspec import Struct

from edgelife_features.engagement.contact import Contact
from edgelife_features.engagement.plateaus import idle_climb, judge_plateau
from edgelife_features.engagement.slice import Slice, average, first_down_to, plateau
from edgelife_features.engagement.surges import LONGEST_SURGE_S, NUDGE, Hump
from edgelife_features.engagement.track import Track
from edgelife_features.slices import FEEDING, NOT_FEEDING

_LESSON_S, _FIRST_LESSON_S = 0.45, 0.14
"""Idle is learned from so much air at a time."""
_SURE = 2.4
"""The evidence for an entry: two slices of a plain cut, or five of one that rises by 1."""
_MOST_HELD = 100
_RECOVERY_S = 0.7
"""A drive's current may step up to its true idle until this long after a surge."""
_FAINT, _LIGHT, _RECOVERY = 1.4, 3.0, 9.0
"""Rises. The last is about half of idle."""
_LONGEST_LEDGE_S = 30.0
_EXIT_S = 0.14
"""A milling cut leaves the work between teeth for less."""
_FLAG_LAG_S = 0.3
"""The load may outlast a feed flag by this much."""
_CREEP_S, _CREEP_PER_S = 3.0, 0.3
"""An edge may break under constant surface speed. Idle then climbs on, by this share at most."""
_CUE_S = 0.3
"""Marks a change of speed as due, but not as certain."""


class Air(Struct, array_like=True, tag=True):
    """Watches for a rise with a cumulative sum, which finds a faint one too, and where it began."""

    creep_s: float = 0.0
    evidence: float = 0.0
    held: list[Slice] = []
    """Since the evidence was last 0."""
    quiet: list[Slice] = []
    """Decided, but not yet learned from."""
    climb: float = 0.0
    """How fast idle was seen to climb, in the channel's unit per second."""

    def read(self, now: Slice, track: Track) -> "Phase":
        idle = track.idle
        track.since_cue_s += now.step_s
        if self.creep_s > 0:
            self.creep_s -= now.step_s
            most = max(_CREEP_PER_S * abs(idle.mean), 1.5 * self.climb) * now.step_s
            idle.mean += max(-most, min(now.mean - idle.mean, most))
        is_settled = idle.is_settled
        rise = now.rise if is_settled else now.rise / 2
        self.evidence += 1.25 if rise > 1.75 else rise - 0.5  # so one slice is never enough
        if self.evidence > 0:
            self.held.append(now)
            has_risen = self.evidence > _SURE or len(self.held) > _MOST_HELD
            return self._leave(track) if has_risen else self
        self.evidence = 0.0
        if self.held:
            track.add_air(self.held)
            self.quiet += [each for each in self.held if each.rise < 2]
            self.held = []
        track.loads.append(now.load if now.gate == FEEDING else 0.0)
        track.shares.append(0.0)
        self.quiet.append(now)
        if len(self.quiet) * now.step_s > (_LESSON_S if is_settled else _FIRST_LESSON_S):
            track.learn_air(self.quiet)
            self.quiet = []
        return self

    def _leave(self, track: Track) -> "Phase":
        held, top, start = self.held, max([each.rise for each in self.held]), 0
        # Noise before a plain entry is no part of it.
        while start + 2 < len(held) and (
            held[start].rise < 0.02 * top or held[start + 1].rise < 1 < top / 4
        ):
            start += 1
        track.add_air(held[:start])
        track.read_again(held[start:])
        is_recovering = track.idle.held_s < _RECOVERY_S and bool(track.start_peak)
        if is_recovering and top < _RECOVERY and not (track.resting or track.undershoots):
            return Ledge(_RECOVERY)
        if top < _LIGHT and track.undershoots and not track.resting:
            return Ledge(_LIGHT)
        if top < _LIGHT and average(held).rise < _FAINT and not track.resting:
            return Ledge(_FAINT)
        return Rise(Hump.from_air(track))


class Ledge(Struct, array_like=True, tag=True):
    """A rise that idle itself might make. It is a cut if the load comes back down from it."""

    highest: float
    """Beyond this rise, something else has begun."""
    held: list[Slice] = []
    total: float = 0.0
    unfed_s: float = 0.0

    def read(self, now: Slice, track: Track) -> "Phase":
        held = self.held
        held.append(now)
        self.total += now.rise
        self.unfed_s = self.unfed_s + now.step_s if now.gate >= NOT_FEEDING else 0.0
        held_s, level = len(held) * now.step_s, self.total / len(held)
        if now.rise > self.highest and average(held[-3:]).rise > self.highest:
            rises, half = [each.rise for each in held], len(held) // 2
            climb = median(rises[half:]) - median(rises[:half]) if held_s > 0.3 else inf
            is_level = climb < max(0.5, 0.15 * level, 0.1 * now.rise)  # and so no slow entry
            most = 2.5 if track.undershoots or self.highest == _RECOVERY else 1.0
            if is_level and median(rises) < min(most, 0.6 * now.rise):
                return self.become_idle(track, len(held) - 3)
        elif not (
            now.rise < 0.3 * level and len(held) > 4 and average(held[-4:]).rise < 0.3 * level
        ):
            is_idle = held_s > _LONGEST_LEDGE_S or self.unfed_s > _FLAG_LAG_S + 0.1
            return self.become_idle(track, len(held)) if is_idle else self
        track.read_again(held)
        return Rise(Hump.from_air(track))

    def become_idle(self, track: Track, count: int) -> "Phase":
        """Its first `count` slices were air."""
        level = average(self.held[count // 2 : count])
        if self.highest == _RECOVERY and count > 20 and level.size > 1.1 * track.idle.size:
            track.undershoots |= average(self.held[4:12]).rise > 0.7 * level.rise  # in one step
        track.idle.move_to(level)
        track.idle.trust()
        track.add_air(self.held[:count])
        track.read_again(self.held[count:])
        return Air()


class Rise(Struct, array_like=True, tag=True):
    """The load has risen, for a cut or for a surge."""

    hump: Hump

    @property
    def held(self) -> list[Slice]:
        return self.hump.valley + self.hump.slices

    def read(self, now: Slice, track: Track) -> "Phase":
        verdict = self.hump.judge(now, track)
        if verdict is None:
            return self
        return self._be_cut(track) if verdict == "cut" else self._be_surge(track)

    def conclude(self, track: Track) -> "Phase":
        """A surge that had ended would have been known by now."""
        return self._be_cut(track) if self.hump.may_be_whole_cut(track) else self

    def _be_cut(self, track: Track) -> "Phase":
        hump, contact, top = self.hump, self.hump.contact, self.hump.top
        if contact is None:
            if hump.fell_at:
                track.cut_peak = max(hump.peak_size, 0.997 * track.cut_peak)
            top = hump.slices[: max(2, len(top))]
            contact = Contact.begun_by(top, track)
        elif hump.is_spike(track):
            contact.add_spike(top, track)
        else:
            contact.has_dipped |= bool(hump.valley)
            contact.extend(hump.valley + top, track)
        if hump.ends_in_spike(track):
            contact.jolted_at_s = contact.length_s
        if not hump.is_spike(track):
            contact.level = max(contact.level, min([each.rise for each in top[-2:]]))
        track.read_again(hump.slices[len(top) :])
        return Cutting(contact)

    def _be_surge(self, track: Track) -> "Phase":
        hump, valley, end = self.hump, self.hump.valley, self.hump.end(track)
        if contact := hump.contact:
            bottom = min([each.rise for each in valley], default=0.0)
            air_at = first_down_to(valley, bottom + max(1.5, 0.1 * contact.level))
            contact.end(valley[:air_at], track)
            track.add_surge(valley[air_at:])
        if hump.is_start(track):
            track.start_peak = max(hump.peak_size, 0.98 * track.start_peak)
        if hump.is_cued and hump.peak_size < NUDGE * track.start_peak:
            track.since_cue_s = _CUE_S  # it is still to come
        track.add_surge(hump.slices[:end])
        track.lag.tails.forget_fall()
        track.settle_at(hump.landing or hump.slices[-1])
        if track.undershoots:  # and so its landing has been waited for
            track.idle.trust()
        track.read_again(hump.slices[end:])
        return Air()


class Cutting(Struct, array_like=True, tag=True):
    contact: Contact
    unfed_s: float = 0.0

    @property
    def held(self) -> list[Slice]:
        return []

    def read(self, now: Slice, track: Track) -> "Phase":
        contact, rise = self.contact, now.rise
        level = contact.level
        self.unfed_s = self.unfed_s + now.step_s if now.gate >= NOT_FEEDING else 0.0
        if rise < 0.85 * level:
            if rise < level - 1 or rise < contact.floor:
                return Dip(contact).read(now, track)
        elif (
            rise > 1.5 * level
            and contact.length_s > 0.5
            and 0 < NUDGE * track.start_peak < now.size
        ):
            return Rise(Hump(contact=contact)).read(now, track)
        if self.unfed_s > _FLAG_LAG_S:
            return Dip(contact, is_unfed=True).read(now, track)
        contact.add(now, track)
        return self


class Dip(Struct, array_like=True, tag=True):
    """The load has dropped: to idle, to a lighter stretch of the cut, or to a new idle."""

    contact: Contact
    is_unfed: bool = False
    """The load has not dropped, but the feed flag has."""
    held: list[Slice] = []
    evidence: float = 0.0
    """A cumulative sum of how far the load is below the cut's floor."""
    gone_at: int = 0
    bottom: float = inf
    flat: Slice | None = None
    """The latest plateau."""

    def read(self, now: Slice, track: Track) -> "Phase":
        contact, held, level = self.contact, self.held, self.contact.level
        held.append(now)
        held_s, self.bottom = len(held) * now.step_s, min(self.bottom, now.rise)
        self.evidence += max(-2.0, min(1 - now.rise / contact.floor, 1.2))
        if self.evidence > 0:
            is_gone = self.evidence > 1.2 + 2.5 / max(level, 1) and held_s >= _EXIT_S
            return self._end(track) if is_gone or len(held) > 2 * _MOST_HELD else self
        self.evidence, self.gone_at = 0.0, len(held)
        base = self.flat.rise if self.flat else self.bottom
        is_back = now.rise > 0.85 * level and not (self.is_unfed and now.gate >= NOT_FEEDING)
        if is_back or now.rise > base + max(1.5, 0.3 * (level - base)):
            return self._rise_again(base, track)
        if not len(held) % 3 and (climb := idle_climb(held, contact, track)):
            return self._land_climbing(now, track, climb)
        if flat := plateau(held, max(0.7, 0.02 * level)):
            self.flat = flat
            self._give_up_taper(flat, track)
            return self._rest_on(flat, held_s > LONGEST_SURGE_S, track)
        return self._go_on(track) if held_s > 2 * LONGEST_SURGE_S else self

    def conclude(self, track: Track) -> "Phase":
        """No tool is changed in cut."""
        return self._land(self.flat, track) if self.flat and track.may_be_idle(self.flat) else self

    def _give_up_taper(self, flat: Slice, track: Track) -> None:
        """A slow decline to the plateau is cut, whatever the plateau proves to be."""
        if (count := first_down_to(self.held, flat.rise + 1.5) - 2) > 5:
            self.contact.extend(self.held[:count], track)
            self.held, self.gone_at = self.held[count:], self.gone_at - count

    def _rise_again(self, base: float, track: Track) -> "Phase":
        contact, held = self.contact, self.held
        if not (track.start_peak and base < 0.7 * contact.level and contact.level > _LIGHT):
            contact.has_dipped |= base < 0.6 * contact.level
            return self._go_on(track)
        rises_at = max([at for at, each in enumerate(held) if each.rise <= base + 1]) + 1
        track.read_again(held[rises_at:])
        return Rise(Hump(contact=contact, valley=held[:rises_at]))

    def _rest_on(self, flat: Slice, is_late: bool, track: Track) -> "Phase":
        match judge_plateau(flat, self.contact, is_late, track):
            case None:
                return self
            case "cut":
                return self._go_on(track, flat)
            case "climbing idle":
                return self._land_climbing(flat, track)
            case "idle after a start":
                track.start_peak = self.contact.highest_load
            case "idle after rest":
                track.rest_size = track.idle.size
        return self._land(flat, track)

    def _go_on(self, track: Track, flat: Slice | None = None) -> "Phase":
        self.contact.extend(self.held, track)
        if flat:
            self.contact.level = flat.rise
        return Cutting(self.contact)

    def _end(self, track: Track) -> "Phase":
        self.contact.end(self.held[: self.gone_at], track)
        has_drifted = track.idle.is_force and abs(track.lag.owed) < track.idle.faintest / 2
        if has_drifted or not track.idle.held_s:  # a dynamometer's offset drifts in cut
            track.idle.move_to(self.held[-1])
        elif track.start_peak:
            track.note_idle()
        track.read_again(self.held[self.gone_at :])
        return Air()

    def _land_climbing(self, flat: Slice, track: Track, climb: float = 0.0) -> "Phase":
        track.since_cue_s = _CUE_S
        self._land(flat, track)
        return Air(_CREEP_S, climb=climb)

    def _land(self, flat: Slice, track: Track) -> "Phase":
        air_at = first_down_to(self.held, flat.rise + max(1.0, 0.04 * self.contact.level))
        self.contact.end(self.held[:air_at], track)
        track.settle_at(flat)
        for each in self.held[air_at:]:
            track.idle.measure(each)
        track.add_air(self.held[air_at:])
        return Air()


Phase = Air | Ledge | Rise | Cutting | Dip
