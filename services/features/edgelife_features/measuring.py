"""Turns frames into windows and passes: statistics, sensor health and the cut."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS, Pass, Window
from edgelife.plant import Machine
from edgelife_features import health, passes
from edgelife_features.cuts import CutDetector, Reading
from edgelife_features.extras.signal import Signal
from edgelife_features.framing import Frame
from edgelife_features.intake import Intake
from edgelife_features.layout import Layout
from edgelife_features.runs import Pieces, Run, joined
from edgelife_features.statistics import SUMMARY, Samples, features, summarise

_LARGEST = 1e30  # that a record can carry


class Learned(Struct, array_like=True):
    """What is known of these sensors from the windows so far."""

    sensors: tuple[str, ...]
    health: health.Health
    cuts: CutDetector
    open_pass: passes.OpenPass | None = None

    @classmethod
    def nothing(cls, sensors: tuple[str, ...]) -> Self:
        return cls(sensors, health.Health.unknown(len(sensors)), CutDetector.unknown(len(sensors)))


class _Stretch:
    """Every task's samples between two times."""

    def __init__(self, intake: Intake, start_ns: int, end_ns: int) -> None:
        spans = (task.between(start_ns, end_ns) for task in intake.tasks.values())
        self.spans: list[tuple[Run, Pieces]] = [span for span in spans if span[1]]

    def channel(self, name: str) -> tuple[Samples, float]:
        """Its samples and their rate; no samples if it is missing."""
        for run, pieces in self.spans:
            if name in run.channels:
                return joined(pieces, run.channels.index(name)), run.rate_hz
        return np.empty(0, np.float32), 1.0


class Measurer:
    """Its records are not yet numbered."""

    def __init__(
        self, name: str, machine: Machine, intake: Intake, layout: Layout, learned: Learned
    ) -> None:
        self._name, self._machine, self._intake = name, machine, intake
        self._layout, self._learned = layout, learned

    def measure(self, frame: Frame) -> Iterator[Window | Pass]:
        window, learned, settings = self._window(frame), self._learned, self._machine.passes
        if not window.cut_s:
            yield from self.end_pass()
        yield window
        if settings and (learned.open_pass or window.steady):
            learned.open_pass = learned.open_pass or passes.OpenPass(window.tool)
            learned.open_pass.take(window, settings.channels)
            length_s = (frame.end_ns - learned.open_pass.start_ns) / SECOND_NS
            if length_s >= min(settings.longest_s, passes.MAX_PASS_BYTES / self._bytes_a_second()):
                yield from self.end_pass()

    def end_pass(self) -> Iterator[Pass]:
        cut, self._learned.open_pass = self._learned.open_pass, None
        if cut is None or self._machine.passes is None:
            return
        shape, zeros = self._machine.passes.shape, self._learned.cuts.zeros(self._layout)
        stretch = _Stretch(self._intake, cut.start_ns, cut.end_ns)
        waveform = np.full((len(shape.channels), shape.samples), np.nan, "<f4")
        for row, name in enumerate(shape.channels):
            samples, _ = stretch.channel(name)
            if not samples.size:
                cut.faults[name] = "missing"
            elif not np.isfinite(samples).all():
                cut.faults[name] = "non_finite"
            elif cut.faults.get(name, "clipped") == "clipped":
                waveform[row] = passes.prepare(samples, zeros[self._layout.slot[name]], shape)
        data = waveform.tobytes()
        yield Pass(self._name, 0, cut.end_ns, cut.start_ns, cut.tool, shape, data, cut.faults)

    def _bytes_a_second(self) -> float:
        runs = (task.runs[-1] for task in self._intake.tasks.values())
        return sum(4 * len(run.channels) * run.rate_hz for run in runs)

    def _window(self, frame: Frame) -> Window:
        layout, learned, timeline = self._layout, self._learned, self._intake.timeline
        stretch = _Stretch(self._intake, frame.start_ns, frame.end_ns)
        summaries = np.zeros(len(layout.slot), SUMMARY)
        for run, pieces in stretch.spans:
            summarise(pieces, layout.slots(run.channels), summaries)

        def samples_of(slot: int) -> Samples:
            return stretch.channel(layout.sensors[slot])[0]

        gate = timeline.gate_throughout(frame.start_ns)
        codes = learned.health.screen(summaries, layout.ranges, gate == "stopped", samples_of)
        reading = Reading(frame, gate, summaries, codes <= health.CLIPPED, samples_of)
        verdict = learned.cuts.judge(reading, layout)
        steady = verdict is not None and verdict.steady
        learned.health.listen(
            summaries, codes, timeline.tool if steady else None, verdict.slot if verdict else -1
        )
        if gate == "feeding" and not (verdict and verdict.contact):
            # A light cut may not move the load at all; then the flag is all there is to go by.
            is_light = verdict is None or timeline.tool not in learned.health.tools
            steady = frame.whole and is_light

        conditions = timeline.said.conditions
        if layout.conditions:
            set_by_channel = summaries[len(layout.sensors) :][["count", "mean"]].tolist()
            conditions = conditions | {
                name: mean
                for name, (count, mean) in zip(layout.conditions, set_by_channel, strict=True)
                if count and abs(mean) <= _LARGEST
            }
        zeros = np.where(codes <= health.CLIPPED, learned.cuts.zeros(layout), np.nan)
        values = features(summaries[: len(zeros)], zeros).ravel()
        if layout.extras:
            values = np.concatenate([values, self._extras(stretch, zeros, conditions)])
        cut_s = frame.tally.feeding_s
        if verdict is None or verdict.contact:
            cut_s += frame.tally.open_s
        return Window(
            machine=self._name,
            seq=0,
            time_ns=frame.end_ns,
            start_ns=frame.start_ns,
            tool=timeline.tool,
            cut_s=min(cut_s, 1e9),
            steady=steady,
            columns=layout.columns,
            data=values.astype("<f4").tobytes(),
            load=verdict.load if verdict else None,
            conditions=conditions,
            faults={
                layout.sensors[slot]: health.FAULTS[codes[slot]] for slot in codes.nonzero()[0]
            },
            parts=timeline.said.parts,
            expected_cut=gate == "feeding",
            program=timeline.said.program or "",
        )

    def _extras(
        self, stretch: _Stretch, zeros: NDArray[np.float64], conditions: dict[str, float]
    ) -> list[float]:
        tool = self._machine.tool(self._machine.tool_name(self._intake.timeline.tool))
        tooth_hz = tool.teeth * abs(conditions.get("speed_rpm", 0.0)) / 60
        signals: dict[str, Signal] = {}
        values: list[float] = []
        for name, channel, extra in self._layout.extras:
            if np.isnan(zeros[self._layout.slot[name]]):
                values += [np.nan] * len(extra.names(channel))
                continue
            if name not in signals:
                signals[name] = Signal(*stretch.channel(name), tooth_hz)
            values += extra.measure(signals[name], channel)
        return values
