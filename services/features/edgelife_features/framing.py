"""Divides a machine's time into frames, on the lead task's sample grid, and blind stretches.

Every moment belongs to exactly one of them, so that no cutting time is lost or counted twice.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from edgelife.messages import SECOND_NS, Context, NewEdge
from edgelife.plant import Machine
from edgelife_features.intake import Intake
from edgelife_features.runs import DRIFT_NS, Run, Task
from edgelife_features.timeline import SNAP_NS, Tally


class Frame(NamedTuple):
    """A window's place in time. Its tally covers only the time since the frame before."""

    start_ns: int
    end_ns: int
    whole: bool
    tally: Tally
    is_last: bool = False
    """It is cut short by a new tool, a new edge or the end of the samples."""


class Blind(NamedTuple):
    start_ns: int
    end_ns: int
    tally: Tally
    reason: str


class Break(NamedTuple):
    """Whatever cut was under way is over."""

    new_edge: NewEdge | None = None


Step = Frame | Blind | Break


class Position(Struct, array_like=True):
    now_ns: int | None = None
    """Time up to here is accounted for. None until the machine's first samples."""
    break_ns: int = 0
    """No window reaches back beyond this."""
    silent: bool = False
    """A watermark has passed the last sample, and what there was has been flushed."""
    reported: bool = False
    """The last step was blind."""


class Framer:
    """Steps are made one at a time: while each is handled, the timeline stands at its end."""

    def __init__(self, machine: Machine, intake: Intake, position: Position) -> None:
        self._window_s, self._hop_s = machine.window_s, machine.hop_s or machine.window_s
        self._intake, self._timeline, self._at = intake, intake.timeline, position
        self.awaited_ns = 0
        """No step can be made until samples reach this time, unless something else happens."""

    @property
    def _now_ns(self) -> int:
        return self._at.now_ns or 0

    def steps(self, lead: Task, ready_ns: int, watermark_ns: int, final: bool) -> Iterator[Step]:
        """Windows that end by `ready_ns` may close. Without a watermark, `watermark_ns` is 0."""
        self.awaited_ns = 0
        if self._at.now_ns is None:
            self._jump(lead.runs[0].start_ns)
        while True:
            yield from self.due_marks(self._now_ns)
            run, resumed = lead.runs[0], len(lead.runs) > 1
            silent = final or self._all_silent_by(watermark_ns, run)
            has_samples = run.index_at(self._now_ns) < run.end
            is_over = resumed or silent or lead.lost_until_ns > max(run.end_ns, self._now_ns)
            if run.start_ns > self._now_ns + SNAP_NS:
                yield from self._bridge(run.start_ns)
            elif has_samples or not is_over:  # the grid goes on while the lead is merely late
                if (frame := self._next_frame(run, is_over, ready_ns)) is None:
                    return
                yield frame
            elif resumed:
                yield from self._bridge(lead.runs[1].start_ns)
                del lead.runs[0]
                if lead.runs[0].start_ns < run.end_ns:  # the clock was set back
                    self._jump(lead.runs[0].start_ns)
            elif lead.lost_until_ns > self._now_ns:
                yield from self.blind_until(lead.lost_until_ns)
            else:
                yield from self._fall_silent(watermark_ns, final)
                return

    def steps_without_samples(self, watermark_ns: int) -> Iterator[Step]:
        """Before any sample has come, time counts from when the control first spoke."""
        spoken = (mark.time_ns for mark in self._timeline.pending if isinstance(mark, Context))
        if self._at.now_ns is None and (spoken_ns := next(spoken, watermark_ns)) < watermark_ns:
            self._jump(spoken_ns)
        if self._at.now_ns is not None and watermark_ns > self._now_ns:
            yield from self.blind_until(watermark_ns)
        elif self._timeline.pending and isinstance(self._timeline.pending[0], NewEdge):
            yield from self.due_marks(min(watermark_ns, self._timeline.pending[0].time_ns))

    def oldest_needed_ns(self, lead: Task) -> int:
        """Where the next window starts, at the earliest."""
        run = lead.runs[0]
        start_ns = run.time_of(self._grid_end(run) - run.samples_in(self._window_s))
        return max(self._at.break_ns, min(start_ns, self._now_ns))

    def follow_clock(self, run: Run, drift_ns: int) -> None:
        """The lead's run has moved in time; a position inside it stays on its sample."""
        if self._at.now_ns is not None and not self._at.reported:
            self._at.now_ns = max(run.start_ns, self._at.now_ns + drift_ns)
            self._at.break_ns += drift_ns

    def due_marks(self, until_ns: int) -> Iterator[Break]:
        while self._timeline.is_due(until_ns):
            breaks = self._timeline.breaks(self._timeline.pending[0])
            mark = self._timeline.apply_next(self._now_ns)
            if breaks:
                self._at.break_ns = self._now_ns
                yield Break(mark if isinstance(mark, NewEdge) else None)

    def blind_until(self, end_ns: int) -> Iterator[Step]:
        """One stretch for each edge that was in use meanwhile."""
        yield Break()
        reason = self._intake.gap_reason or "no samples came"
        while True:
            yield from self.due_marks(self._now_ns)
            start_ns = self._now_ns
            stop_ns = self._timeline.next_break(max(start_ns, end_ns))
            yield Blind(start_ns, stop_ns, self._timeline.tally(start_ns, stop_ns), reason)
            self._at.now_ns = self._at.break_ns = stop_ns
            if stop_ns >= end_ns:
                break
        self._at.reported = True
        yield from self.due_marks(self._now_ns)

    def _next_frame(self, run: Run, is_over: bool, ready_ns: int) -> Frame | None:
        at, length = self._at, run.samples_in(self._window_s)
        grid_end = self._grid_end(run)
        grid_ns = run.time_of(grid_end)
        end_ns = self._timeline.next_break(min(grid_ns, run.end_ns) if is_over else grid_ns)
        if end_ns > ready_ns + SNAP_NS:
            self.awaited_ns = 0 if is_over else end_ns - SNAP_NS
            return None
        start_ns = run.time_of(grid_end - length)
        if start_ns >= end_ns:  # a break between two windows, where the hop is the longer
            start_ns = max(self._now_ns, end_ns - (grid_ns - start_ns))
        whole = end_ns == grid_ns and start_ns >= at.break_ns - SNAP_NS
        tally = self._timeline.tally(self._now_ns, end_ns)
        at.now_ns, at.reported = end_ns, False
        if not is_over:
            self._intake.gap_reason = ""
        start_ns = start_ns if whole else max(start_ns, at.break_ns)
        return Frame(start_ns, end_ns, whole, tally, is_last=end_ns < grid_ns)

    def _grid_end(self, run: Run) -> int:
        """The index at which the next window ends: a whole number of hops after the first's end."""
        length, hop = run.samples_in(self._window_s), run.samples_in(self._hop_s)
        return length + hop * ((run.index_before(self._now_ns + 2) - length) // hop + 1)

    def _bridge(self, resumed_ns: int) -> Iterator[Step]:
        if self._at.reported and resumed_ns <= self._now_ns + DRIFT_NS:
            self._at.now_ns = self._at.break_ns = max(resumed_ns, self._now_ns)
        else:
            yield from self.blind_until(resumed_ns)

    def _fall_silent(self, watermark_ns: int, final: bool) -> Iterator[Step]:
        """The first watermark to find silence only flushes, as the samples may merely be late."""
        if self._at.silent and not final and watermark_ns > self._now_ns:
            yield from self.blind_until(watermark_ns)
        else:
            self._at.silent = True
            yield Break()

    def _all_silent_by(self, watermark_ns: int, lead: Run) -> bool:
        needed_ns = watermark_ns - max(DRIFT_NS, SECOND_NS / lead.rate_hz)
        return needed_ns > lead.end_ns and not any(
            run.start_ns <= self._now_ns and run.end_ns >= needed_ns for run in self._intake.runs
        )

    def _jump(self, time_ns: int) -> None:
        self._at.now_ns = self._at.break_ns = time_ns
        self._timeline.gate_since_ns = min(self._timeline.gate_since_ns, time_ns)
