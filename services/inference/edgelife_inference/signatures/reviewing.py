"""Hands each of a machine's windows to the station that it concerns."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from edgelife.columns import sensor_names, with_rises
from edgelife.messages import Window
from edgelife.plant.schema import MAX_TOOLS
from edgelife.tooling.ids import path_of, station_of
from edgelife_inference.signatures.review import EdgeInCut, Review
from edgelife_inference.signatures.station import Station

_OVERRIDE, _FEED = "feed_override_pct", "feed_mm_min"
_CONDITION_STEP = 0.05


class Visit(Struct):
    """The tool that one path of the machine has in use."""

    edge: EdgeInCut
    job: str
    parts: int | None = None
    has_cut: bool = False
    since_part: bool = False
    """It began with a finished part, and not with a tool change."""
    has_ended: bool = False
    """An earlier visit has, since the tool was called."""
    is_excused: bool = False
    """Its edge has been changed since its last cut."""
    air_s: float = 0.0
    running_air_s: float = 0.0
    """Since the last cut, like `air_s`, but only while the spindle turned."""
    in_step: bool = False


class Signatures(Struct):
    stations: dict[str, Station] = {}
    visits: dict[str, Visit] = {}
    """By path."""
    has_cuts: bool = False
    """The machine's windows carry cuts. A table's do not, and each stands for a whole one."""

    def review(self, window: Window, edge: EdgeInCut, job: str, odometer_s: float) -> list[Review]:
        """One for each tool that the window shows something of; its own tool's comes last."""
        if window.cuts and not self.has_cuts:
            self.has_cuts, self.stations = True, {}
        if not self.has_cuts:
            return self._review_row(window, edge, job, odometer_s)
        reviews, path = [], path_of(edge.tool)
        visit = self.visits.get(path) or Visit(edge, job, window.parts)
        if visit.edge.tool != edge.tool:
            reviews.append(review := self._begin(visit, window))
            self._end_visit(visit, review, by_part=False)
            visit = Visit(edge, job, visit.parts, in_step=review.in_step)
        visit.is_excused |= visit.edge.id != edge.id
        self.visits[path], visit.edge = visit, edge
        if override := window.conditions.get(_OVERRIDE, 100.0):  # at 0, it is only held
            visit.job = job if abs(override - 100) < 2.5 else f"{job} at {5 * round(override / 5)}%"
        reviews.append(review := self._begin(visit, window))
        self._follow(visit, window, odometer_s, review)
        visit.in_step = review.in_step
        return reviews

    def interrupt(self) -> None:
        """Signals were lost."""
        for station in self.stations.values():
            station.interrupt()
        self.visits = {}

    def station(self, tool: str) -> Station | None:
        return self.stations.get(station_of(tool))

    def with_rises(self, window: Window, tool: str) -> Window:
        """A cutting window, with each channel set against its signature once there is one."""
        station = self.station(tool)
        if not (window.cut_s and station and (rises := station.rises)):
            return window
        if window.faults:
            faulty = [
                window.faults.get(name, "clipped") != "clipped" for name in station.judge.sensors
            ]
            values = np.frombuffer(rises, "<f4").reshape(-1, 2)
            rises = np.where(np.array(faulty)[:, None], np.float32("nan"), values).tobytes()
        columns = with_rises(window.columns)
        return replace(window, columns=columns, data=window.data + rises) if columns else window

    def _follow(self, visit: Visit, window: Window, odometer_s: float, review: Review) -> None:
        station = self.stations[station_of(visit.edge.tool)]
        is_still = 0 in (window.conditions.get(_FEED), window.conditions.get(_OVERRIDE))
        is_unseen = window.load is None
        review.held = (
            is_still or is_unseen or (None if window.running is None else not window.running)
        )
        to_come_s = sum(piece.length_s for piece in window.cuts)
        for piece in window.cuts:
            if not piece.at_s:
                visit.running_air_s = piece.after_s
                self._count(visit, piece.parts, review)
            to_come_s -= piece.length_s
            visit.has_cut, visit.is_excused = True, False
            visit.air_s = visit.running_air_s = 0.0
            station.take(piece, odometer_s - to_come_s, review)
        if window.air_s:
            visit.running_air_s += 0.0 if review.held else max(0.0, window.air_s - visit.air_s)
            visit.air_s = window.air_s
            station.wait(window.air_s, review)
            if window.air_s > 1:
                self._count(visit, window.parts, review)

    def _count(self, visit: Visit, parts: int | None, review: Review) -> None:
        """A cut that was held back may bring an older count than a window has already."""
        if parts is None or visit.parts is None or not 0 <= visit.parts - parts <= 1:
            if parts is not None and visit.parts is not None:
                self._end_visit(visit, review, by_part=True)
            visit.parts = parts

    def _end_visit(self, visit: Visit, review: Review, by_part: bool) -> None:
        """What lies between a tool change and a finished part is no visit if it has no cuts,
        unless the tool has made no other since it was called."""
        is_last_chance = not (by_part or visit.has_ended)
        if visit.has_cut or is_last_chance or (visit.since_part and by_part):
            air_s = 0.0 if visit.is_excused else visit.running_air_s
            self.stations[station_of(visit.edge.tool)].end_visit(air_s, review)
            visit.has_ended, visit.running_air_s = True, 0.0
        visit.has_cut, visit.since_part = False, by_part

    def _begin(self, visit: Visit, window: Window) -> Review:
        name = station_of(visit.edge.tool)
        if (station := self.stations.get(name)) is None:
            if len(self.stations) >= MAX_TOOLS:
                del self.stations[next(iter(self.stations))]
            station = self.stations[name] = Station()
        review = Review(visit.edge, visit.job, self.stations, visit.in_step)
        station.begin(review, sensor_names(window.columns) if window.cuts else None)
        return review

    def _review_row(
        self, window: Window, edge: EdgeInCut, job: str, odometer_s: float
    ) -> list[Review]:
        if not (window.steady and window.load and window.load > 0):
            return []
        review = self._begin(Visit(edge, job + _rounded(window.conditions)), window)
        self.stations[station_of(edge.tool)].matcher.take_row(window.load, odometer_s, review)
        return [review]


def _rounded(conditions: Mapping[str, float]) -> str:
    return "".join(
        f" {round(math.log(abs(value)) / _CONDITION_STEP) if value else '-'}"
        for _, value in sorted(conditions.items())
    )
