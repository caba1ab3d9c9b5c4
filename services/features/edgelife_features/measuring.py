"""Turns frames into windows and passes: statistics, sensor health and the cut."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS, Pass, Window
from edgelife.plant import Machine
from edgelife_features import health, passes
from edgelife_features.compiling import Records
from edgelife_features.cuts import CutFinder, Found, Slices
from edgelife_features.extras.signal import Signal
from edgelife_features.framing import Frame
from edgelife_features.intake import Intake
from edgelife_features.layout import ChannelLayout
from edgelife_features.light_tools import LightTools
from edgelife_features.runs import Pieces, Run, joined
from edgelife_features.slices import OPEN, STOPPED, control_by_slice, sliced, whole_rpm
from edgelife_features.statistics import SUMMARY, Samples, features, summarise
from edgelife_features.steadiness import Steadiness

_LARGEST = 1e30  # that a record can carry


class Learned(Struct, array_like=True):
    """What is known of these sensors from the windows so far."""

    sensors: tuple[str, ...]
    health: health.Health
    load_slots: list[int]
    cuts: CutFinder
    light_tools: LightTools = field(default_factory=LightTools)
    steadiness: Steadiness | None = None
    """None in air."""
    open_pass: passes.OpenPass | None = None
    starts_in_cut: bool = False
    """Until the first window, when the sensors are known."""

    @classmethod
    def nothing(cls, layout: ChannelLayout, before: "Learned | None") -> Self:
        return cls(
            layout.sensors,
            health.Health.unknown(layout.is_motor),
            layout.load_slots,
            CutFinder.unknown(layout),
            starts_in_cut=bool(before and before.starts_in_cut),
        )

    def fits(self, layout: ChannelLayout) -> bool:
        return (self.sensors, self.load_slots) == (layout.sensors, layout.load_slots)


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
        self, name: str, machine: Machine, intake: Intake, layout: ChannelLayout, learned: Learned
    ) -> None:
        self._name, self._machine, self._intake = name, machine, intake
        self._layout, self.learned = layout, learned
        # What a control derives its feed flag from lags its load, so that only gives the age.
        self._flag_marks_cuts = machine.source is not None or machine.control is None

    def assume_in_cut(self) -> None:
        self.learned.starts_in_cut = True

    def interrupt(self) -> Iterator[Pass]:
        """Whatever cut was under way is over."""
        self.learned.cuts.interrupt()
        self.learned.steadiness = None
        return self._end_pass()

    def measure(self, frame: Frame) -> Iterator[Window | Pass]:
        window, learned, settings = self._window(frame), self.learned, self._machine.passes
        if not (window.cut_s or learned.steadiness):
            yield from self._end_pass()
        yield window
        if settings and (learned.open_pass or window.steady):
            learned.open_pass = learned.open_pass or passes.OpenPass(window.tool)
            learned.open_pass.take(window, settings.channels)
            length_s = (frame.end_ns - learned.open_pass.start_ns) / SECOND_NS
            if length_s >= min(settings.longest_s, passes.MAX_PASS_BYTES / self._bytes_a_second()):
                yield from self._end_pass()

    def _end_pass(self) -> Iterator[Pass]:
        cut, self.learned.open_pass = self.learned.open_pass, None
        if cut is None or self._machine.passes is None:
            return
        shape, zeros = self._machine.passes.shape, self.learned.cuts.zeros(self._layout)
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
        layout, learned, timeline = self._layout, self.learned, self._intake.timeline
        stretch = _Stretch(self._intake, frame.start_ns, frame.end_ns)
        summaries = np.zeros(len(layout.slot), SUMMARY)
        for run, pieces in stretch.spans:
            summarise(pieces, layout.slots(run.channels), summaries)

        def samples_of(slot: int) -> Samples:
            return stretch.channel(layout.sensors[slot])[0]

        gate = timeline.gate_throughout(frame.start_ns)
        codes = learned.health.screen(summaries, layout.ranges, gate == "stopped", samples_of)
        conditions = self._conditions(summaries)
        times_contact = self._times_contact(codes)
        found = self._find_cuts(frame, stretch, codes, conditions, times_contact)
        load, steady = self._judge_load(frame, found, summaries, samples_of)
        steady &= bool(found.cuts)  # or the cut is still in doubt
        learned.health.listen(summaries, codes, layout.is_load, steady, found.engaged)
        resting = learned.cuts.is_resting
        running_s = 0.0 if resting or found.idle is None else frame.tally.open_s
        tool, said, light_tools = timeline.tool, timeline.said, learned.light_tools
        light_s = light_tools.age_s(
            tool, said.parts, running_s, found.has_contact and bool(found.cuts)
        )
        if gate == "feeding" and (load is None or not light_tools.has_cut(tool)):
            steady = frame.whole and not found.engaged  # the flag is all there is to go by
        cut_s = frame.tally.open_s if load is None else max(found.cut_s, light_s)
        if not self._flag_marks_cuts and said.feeding is not None:
            cut_s = min(cut_s, frame.tally.open_s)
        cut_s += 0.0 if times_contact else frame.tally.feeding_s

        zeros = np.where(codes <= health.CLIPPED, self.learned.cuts.zeros(self._layout), np.nan)
        values = features(summaries[: len(zeros)], zeros).ravel()
        if layout.extras:
            values = np.concatenate([values, self._extras(stretch, zeros, conditions)])
        return Window(
            machine=self._name,
            seq=0,
            time_ns=frame.end_ns,
            start_ns=frame.start_ns,
            tool=tool,
            cut_s=min(round(cut_s, 9), 1e9),
            steady=steady,
            columns=layout.columns,
            data=values.astype("<f4").tobytes(),
            load=load,
            conditions=conditions,
            faults={
                layout.sensors[slot]: health.FAULTS[codes[slot]] for slot in codes.nonzero()[0]
            },
            parts=said.parts,
            expected_cut=gate == "feeding",
            program=said.program or "",
            running=False if resting and said.running is None else said.running,
            cuts=found.cuts,
            air_s=min(learned.cuts.air_s, 1e9),
        )

    def _times_contact(self, codes: health.Codes) -> bool:
        """Whether the load can tell the contact from the rest of the time under a feed flag."""
        learned = self.learned
        return (
            self._flag_marks_cuts
            and learned.light_tools.has_cut(self._intake.timeline.tool)
            and not learned.cuts.is_slow
            and all(codes[slot] <= health.CLIPPED for slot in learned.load_slots)
        )

    def _conditions(self, summaries: Records) -> dict[str, float]:
        layout, conditions = self._layout, self._intake.timeline.said.conditions
        if not layout.conditions:
            return conditions
        set_by_channel = summaries[len(layout.sensors) :][["count", "mean"]].tolist()
        return conditions | {
            name: mean
            for name, (count, mean) in zip(layout.conditions, set_by_channel, strict=True)
            if count and abs(mean) <= _LARGEST
        }

    def _find_cuts(
        self,
        frame: Frame,
        stretch: _Stretch,
        codes: health.Codes,
        conditions: dict[str, float],
        times_contact: bool,
    ) -> Found:
        """In the time since the frame before, which is not the window's if the hop differs."""
        layout, learned, since_ns = self._layout, self.learned, frame.tally.states[0][0]
        if learned.starts_in_cut:
            learned.starts_in_cut = False
            learned.cuts.assume_in_cut()
        if since_ns != frame.start_ns:
            stretch = _Stretch(self._intake, since_ns, frame.end_ns)
        control = control_by_slice(frame.tally.states, frame.end_ns)
        gates = control[:, 0]
        if not self._flag_marks_cuts:
            gates[gates != STOPPED] = OPEN
        if "speed_rpm" in layout.conditions:
            control[:, 1] = whole_rpm(conditions)
        spans = [(pieces, layout.slots(run.channels)) for run, pieces in stretch.spans]
        moments = sliced(spans, len(gates), layout.is_load, codes <= health.CLIPPED)
        step_s = max(frame.end_ns - since_ns, 1) / SECOND_NS / len(gates)
        slices = Slices(step_s, control, moments, times_contact, frame.is_last)
        return learned.cuts.find(slices, layout)

    def _judge_load(
        self, frame: Frame, found: Found, summaries: Records, samples_of: Callable[[int], Samples]
    ) -> tuple[float | None, bool]:
        """The window's load above idle, and whether the cut is steady throughout."""
        learned, gate = self.learned, self._intake.timeline.gate_throughout(frame.start_ns)
        if found.idle is None:
            learned.steadiness = None
            return None, False
        _, mean, spread, *_ = summaries[found.slot].item()
        load = found.idle.window_load(mean, spread)
        if not found.engaged or gate in ("stopped", "not_feeding"):
            learned.steadiness = None
            return load, False
        if learned.steadiness is None:
            learned.steadiness = (
                Steadiness(frame.end_ns) if found.idle.held_s else Steadiness(0, before=load)
            )
        if learned.cuts.air_s or not (frame.whole and gate):
            return load, False
        idle = found.idle.mean, found.idle.variance
        return load, learned.steadiness.judge(load, samples_of(found.slot), idle, frame)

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
