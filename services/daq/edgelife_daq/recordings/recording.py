"""A recording's channels with their rates and starts settled, and its samples in time order."""

import heapq
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from edgelife.errors import UserError
from edgelife.messages.signals import MAX_CHANNELS
from edgelife_daq.recordings import tasks
from edgelife_daq.recordings.clock import differs
from edgelife_daq.recordings.contents import Contents, refusing_damage
from edgelife_daq.recordings.hints import Hints
from edgelife_daq.recordings.tasks import Chunk, RecordedChannel, RecordedTask

log = logging.getLogger(__name__)

_MAX_NAME = 180
_LONGEST_RELATIVE_S = 1e8
"""A start later than this is a date, and cannot be compared with a time from a run's beginning."""


class Recording:
    """Holds no file open, and can be read any number of times. Reading raises `UserError`."""

    def __init__(self, path: Path, contents: Contents, hints: Hints) -> None:
        self.path, self._bare_names = path, contents.bare_names
        ignored, time_units = hints.ignored(path, contents), hints.time_units(path, contents)
        kept = [
            [at for at, name in enumerate(group.names) if name in time_units or name not in ignored]
            for group in contents.groups
        ]
        if (count := sum(map(len, kept))) > MAX_CHANNELS + 1:
            raise UserError(
                f"{path} has {count} channels, and the limit is {MAX_CHANNELS}; "
                "save a column for each channel, and leave some out with --ignore COL"
            )
        every_task = [
            RecordedTask(path, group, columns, time_units, hints.rate_hz)
            for group, columns in zip(contents.groups, kept, strict=True)
            if columns
        ]
        self.left_out = [*contents.left_out, *(n for task in every_task for n in task.left_out)]
        self._tasks = [task for task in every_task if task.names]
        if not self._tasks:
            cure = "ignore fewer columns" if ignored else "export it again"
            raise UserError(f"{path} holds no samples of any signal; {cure}")
        self._settle_rates(hints.rate_hz)
        self._settle_starts()
        for name, count in Counter(self.names).items():
            if count > 1 or len(name) > _MAX_NAME:
                raise UserError(
                    f"{path}: the name {name[:_MAX_NAME]!r} is used twice, or has over "
                    f"{_MAX_NAME} characters; rename that channel, or leave it out with --ignore"
                )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for task in self._tasks for name in task.names)

    def name_as(self, listed: Collection[str]) -> None:
        """Names the channels as a machine that lists these does: `Run 7/FX` becomes its `Fx`.

        If it lists none, a group's name is just dropped, since it often differs between files.
        """
        bare = {name: self._bare_names.get(name, name) for name in self.names}
        uses = Counter(name.casefold() for name in bare.values())
        spelling = {name.casefold(): name for name in listed}
        renamed = {
            name: spelling.get(short.casefold(), short)
            for name, short in bare.items()
            if short and name not in listed and uses[short.casefold()] == 1
        }
        for task in self._tasks:
            task.names = tuple(renamed.get(name, name) for name in task.names)

    @property
    def channels(self) -> list[RecordedChannel]:
        """Of a text file, the samples are counted by reading it all."""
        with refusing_damage(self.path):
            return [channel for task in self._tasks for channel in task.channels()]

    @property
    def rates_hz(self) -> dict[str, float]:
        """By channel. Raises `UserError`, asking for the rate, if one is unknown."""
        return {name: task.known_rate_hz for task in self._tasks for name in task.names}

    @property
    def tasks(self) -> dict[str, tuple[str, ...]]:
        """Each task's channels. The task with the most samples is first, as the best to lead."""
        numbered = sorted(enumerate(self._tasks), key=lambda each: -each[1].span)
        return {f"task{number}": task.names for number, task in numbered}

    @property
    def about_s(self) -> float:
        """The duration, for showing progress: of a text file it is an estimate."""
        return max(task.span / task.known_rate_hz for task in self._tasks)

    @property
    def duration_s(self) -> float:
        """Of a text file, it is found by reading it all."""
        with refusing_damage(self.path):
            return max((t.count() + t.unrecorded) / t.known_rate_hz for t in self._tasks)

    def chunks(self, longest_s: float = np.inf, *, filled: bool = False) -> Iterator[Chunk]:
        """All tasks' samples, in the order in which the chunks start.

        Before a late task starts and in a pause there is a hole, or if `filled` there is NaN.
        """
        self._refuse_strangers()
        # Slow and fast tasks lie mixed in a file, so both must move through it at one pace.
        piece_s = tasks.PIECE_VALUES / sum(self.rates_hz.values())
        streams = [
            task.chunks(f"task{number}", piece_s, longest_s, filled)
            for number, task in enumerate(self._tasks)
        ]
        return heapq.merge(*streams, key=lambda chunk: chunk.start_s)

    def _settle_rates(self, given_hz: float | None) -> None:
        only_one = len({task.rate_hz for task in self._tasks}) == 1
        for task in self._tasks:
            if given_hz and (task.rate_hz is None or only_one):
                if task.rate_hz and differs(task.rate_hz, given_hz):
                    log.warning("%s says %g Hz; using %g Hz", self.path, task.rate_hz, given_hz)
                task.rate_hz, task.follows_clock = given_hz, False

    def _settle_starts(self) -> None:
        starts_s = {task: task.start_s for task in self._tasks if task.start_s is not None}
        for is_date in (True, False):
            alike = {t: s for t, s in starts_s.items() if (s > _LONGEST_RELATIVE_S) == is_date}
            for task, start_s in alike.items():
                task.late_s = start_s - min(alike.values())

    def _refuse_strangers(self) -> None:
        """Several runs in one file are no one recording."""
        ended_s = 0.0
        for task in sorted(self._tasks, key=lambda task: task.late_s):
            if task.late_s > ended_s + 1 / task.known_rate_hz:
                raise UserError(
                    f'{self.path}: "{task.names[0]}" starts {task.late_s:g} s in, after the '
                    'channels before it have ended; leave out one run with --ignore, like "Run 2/*"'
                )
            ended_s = max(ended_s, task.span / task.known_rate_hz)
