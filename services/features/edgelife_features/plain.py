"""Every whole window's features as they are: no cut detection, zeroing or blanking."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS, Block, Record
from edgelife_features.runs import Run
from edgelife_features.statistics import FEATURES, features, summarise_each

_WINDOWS_AT_ONCE = 4096


class PlainWindows(NamedTuple):
    start_s: NDArray[np.float64]
    """From the lead task's first sample."""
    values: NDArray[np.float64]
    """(windows, channels, `FEATURES`); NaN where a channel does not cover the window."""


def plain_windows(
    records: Iterable[Record],
    tasks: Mapping[str, Sequence[str]],
    window_s: float,
    hop_s: float | None = None,
) -> Iterator[PlainWindows]:
    """Streams a recording's windows, many at a time, on the sample grid of the first of `tasks`.

    `tasks` gives each task's channels. Blocks come in the order of their starts, with no gap
    within a task; other records are passed over.
    """
    runs: dict[str, Run] = {}
    lead, done = next(iter(tasks)), 0

    def windows_until(ready_ns: float) -> Iterator[PlainWindows]:
        nonlocal done
        if (grid := runs.get(lead)) is None:
            return
        length, hop = grid.samples_in(window_s), grid.samples_in(hop_s or window_s)
        ready = grid.index_before(int(min(ready_ns, grid.end_ns))) - grid.start
        while (until := min((ready - length) // hop + 1, done + _WINDOWS_AT_ONCE)) > done:
            start_s = np.arange(done, until) * hop / grid.rate_hz
            end_s = start_s + length / grid.rate_hz
            parts = [
                _task_features(runs.get(task), len(channels), grid.start_ns, start_s, end_s)
                for task, channels in tasks.items()
            ]
            yield PlainWindows(start_s, np.concatenate(parts, axis=1))
            done = until
            for run in runs.values():
                run.release(grid.time_of(grid.start + done * hop))

    for block in records:
        if isinstance(block, Block) and block.task in tasks:
            yield from windows_until(block.time_ns)
            if block.task not in runs:
                runs[block.task] = Run.opened_by(block)
            runs[block.task].extend(block)
    yield from windows_until(np.inf)


def _task_features(
    run: Run | None,
    channels: int,
    origin_ns: int,
    start_s: NDArray[np.float64],
    end_s: NDArray[np.float64],
) -> NDArray[np.float64]:
    values = np.full((len(start_s), channels, len(FEATURES)), np.nan)
    if run is None:
        return values
    offset_s = (origin_ns - run.start_ns) / SECOND_NS
    first, last = (run.start + (each + offset_s) * run.rate_hz for each in (start_s, end_s))
    starts, ends = np.floor(first + 0.5), np.floor(last + 0.5)
    starts = np.where(starts < ends, starts, np.floor((first + last) / 2)).astype(np.int64)
    ends = np.maximum(ends, starts + 1).astype(np.int64)
    covered = (starts >= run.held_from) & (ends <= run.end)
    if covered.any():
        starts, ends = starts[covered], ends[covered]
        pieces = run.pieces(starts[0], ends[-1])
        samples = np.concatenate([block[:, start:end] for block, start, end in pieces], axis=1)
        samples.flags.writeable = False
        summaries = summarise_each(samples, starts - starts[0], ends - starts[0]).ravel()
        rows = features(summaries, np.zeros(len(summaries)))
        values[covered] = rows.reshape(len(starts), channels, -1)
    return values
