"""What goes on in the machine during some moves, as curves that any sensor can sample."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS
from edgelife_daq.simulator.work import Move

SPIKE_S = 0.15
_SPIKE = 2.5
_SNAP_S = 0.004
_CHIPPED_ROUGHNESS = 1.3
_INTERRUPTED_ROUGHNESS = 2.5
_SURGE = ((0, 0), (0.1, 0.35), (0.4, 0.6), (0.75, 1), (0.85, 0.3), (1, 0))
"""A drive's current along a change of speed, against its peak."""
_FULL_SURGE_RPM_S = 2500.0
_TRAVEL = {"feed": 1.0, "cut": 1.0, "rapid": -1.6}


class Polyline:
    """Straight between its corners, which are added in time order."""

    def __init__(self) -> None:
        self._corners: list[tuple[float, float]] = []
        self._table: NDArray[np.float64] | None = None

    def add(self, *corners: tuple[float, float]) -> None:
        self._corners += corners

    def at(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._table is None:
            self._table = np.array(self._corners or [(0.0, 0.0)], np.float64).T.copy()
        return np.asarray(np.interp(times_s, self._table[0], self._table[1]))


class Mechanics:
    """Times are seconds from `origin_ns`. The spindle has made `turns` before the first move."""

    def __init__(self, work: Sequence[Move], origin_ns: int, turns: float) -> None:
        self.depth = Polyline()
        """The load of an unworn, whole edge, where an ordinary roughing cut has 1."""
        self.harm = Polyline()
        self.rise = Polyline()
        """What wear adds to the spindle's load, as a share."""
        self.roughness = Polyline()
        """What multiplies ripple and noise, beyond the load."""
        self.rpm = Polyline()
        self.turns = Polyline()
        self.surge = Polyline()
        """The torque that changes the spindle's speed, from -1 to 1."""
        self.travel = Polyline()
        """The drag on a feed axis, with the sign of its direction."""
        self.end_ns, self.end_turns = work[-1].end_ns, turns
        self._origin_ns = origin_ns
        for move in work:
            if move.end_ns > move.start_ns:
                self._add_drives(move)
                if move.cutting:
                    self._add_cut(move)

    def _seconds(self, time_ns: int) -> float:
        return (time_ns - self._origin_ns) / SECOND_NS

    def _add_drives(self, move: Move) -> None:
        start_s, end_s = self._seconds(move.start_ns), self._seconds(move.end_ns)
        length_s, (from_rpm, to_rpm) = end_s - start_s, move.rpm
        self.rpm.add((start_s, from_rpm), (end_s, to_rpm))
        turns = self.end_turns + length_s * (from_rpm + to_rpm) / 120
        self.turns.add((start_s, self.end_turns), (end_s, turns))
        self.end_turns = turns
        travel = move.operation.direction * _TRAVEL.get(move.kind, 0)
        self.travel.add((start_s + min(0.03, length_s / 2), travel), (end_s, travel))
        torque = (to_rpm - from_rpm) / length_s / _FULL_SURGE_RPM_S
        if move.kind == "spin":
            self.surge.add(*((start_s + at * length_s, torque * level) for at, level in _SURGE))
        elif torque:
            self.surge.add((start_s, 0), (end_s - 0.1 * length_s, torque / 4), (end_s, 0))

    def _add_cut(self, cut: Move) -> None:
        start_s, end_s = self._seconds(cut.start_ns), self._seconds(cut.end_ns)
        length_s, edge, incident = end_s - start_s, cut.edge, cut.incident
        profile = cut.operation.profile
        self.depth.add(*((start_s + at * length_s, cut.effort * level) for at, level in profile))

        harm = cut.harm
        self.harm.add((start_s, harm))
        if incident and incident.harm != harm:
            at_s = self._seconds(incident.time_ns)
            corners = [(at_s, harm), (at_s + _SNAP_S, incident.harm)]
            if incident.kind == "spike_breakage":
                spike = (at_s + _SNAP_S, _SPIKE), (at_s + SPIKE_S, _SPIKE)
                corners[1:] = *spike, (at_s + SPIKE_S + _SNAP_S, 0.0)
            self.harm.add(*((min(time_s, end_s), level) for time_s, level in corners))
            harm = incident.harm
        self.harm.add((end_s, harm))

        roughness = _INTERRUPTED_ROUGHNESS if cut.operation.shape == "interrupted" else 1.0
        pieces = min(math.ceil(length_s), 32)
        for piece in range(pieces + 1):
            time_ns = cut.start_ns + (cut.end_ns - cut.start_ns) * piece // pieces
            time_s, worn = self._seconds(time_ns), edge.worn(cut.used_at(time_ns))
            is_chipped = (harm if incident and time_ns > incident.time_ns else cut.harm) > 1
            chipped = _CHIPPED_ROUGHNESS if is_chipped else 1.0
            self.rise.add((time_s, edge.load_rise * worn))
            self.roughness.add((time_s, roughness * chipped * (1 + edge.ripple_rise * worn)))
