"""A recording's channels with their rates settled, and its samples in the order of time."""

import heapq
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife.messages.signals import BLOCK_BYTES, MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from edgelife_daq.recordings.clock import differs, find_clock, first_jump
from edgelife_daq.recordings.contents import Contents, Group, Piece

log = logging.getLogger(__name__)

_PIECE_VALUES = 1_000_000
"""Read at a time, over all channels."""
_MAX_NAME = 180


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    unit: str | None
    rate_hz: float | None
    samples: int


@dataclass(frozen=True, slots=True)
class Chunk:
    """Consecutive samples of the channels that share a clock; small enough for one `Block`."""

    task: str
    channels: tuple[str, ...]
    rate_hz: float
    first: int
    samples: NDArray[np.float32]
    """(channels, n), contiguous, and the caller's to keep."""

    @property
    def start_s(self) -> float:
        return self.first / self.rate_hz


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Decoders of foreign formats raise every kind of error, down to a bare `Exception`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (UserError, ImportError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as fault:
        raise UserError(f"cannot read {path}: {fault.strerror}; check the path") from None
    except Exception as fault:
        reason = str(fault).partition("\n")[0][:200] or type(fault).__name__
        raise UserError(
            f"{path} is damaged, or holds what edgelife cannot read ({reason}); "
            "export it again, with its signals as ordinary numbers"
        ) from fault


class Recording:
    """Holds no file open, and can be read any number of times. Reading raises `UserError`."""

    def __init__(self, path: Path, contents: Contents, given_hz: float | None) -> None:
        self.path, self._bare_names, groups = path, contents.bare_names, contents.groups
        if (count := sum(len(group.names) for group in groups)) > MAX_CHANNELS + 1:
            raise UserError(
                f"{path} has {count} channels, and the limit is {MAX_CHANNELS}; "
                "save a column for each channel, and only those that you need"
            )
        firsts = ((group, next(group.read(_step(group)), None)) for group in groups)
        tasks = [_Task(path, group, first, given_hz) for group, first in firsts if first]
        self._tasks = [task for task in tasks if task.names]
        if not self._tasks:
            raise UserError(f"{path} holds no samples of any signal; export it again")
        self._settle_rates(given_hz)
        for name, count in Counter(self.names).items():
            if count > 1 or len(name) > _MAX_NAME:
                raise UserError(
                    f"{path}: the name {name[:_MAX_NAME]!r} is used twice, or has over "
                    f"{_MAX_NAME} characters; rename that channel"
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
    def channels(self) -> list[Channel]:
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
        numbered = sorted(enumerate(self._tasks), key=lambda each: -each[1].group.samples)
        return {f"task{number}": task.names for number, task in numbered}

    @property
    def about_s(self) -> float:
        """The duration, for showing progress: of a text file it is an estimate."""
        return max(task.group.samples / task.known_rate_hz for task in self._tasks)

    def chunks(self, longest_s: float = np.inf) -> Iterator[Chunk]:
        """All tasks' samples, in the order in which the chunks start. Every task starts at 0."""
        # Slow and fast tasks lie mixed in a file, so both must move through it at one pace.
        piece_s = _PIECE_VALUES / sum(self.rates_hz.values())
        streams = [
            task.chunks(f"task{number}", piece_s, longest_s)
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


class _Task:
    def __init__(self, path: Path, group: Group, first: Piece, given_hz: float | None) -> None:
        self.path, self.group = path, group
        self.clock = find_clock(group, first, given_hz)
        self.follows_clock = self.clock is not None
        rate_hz = self.clock.rate_hz if self.clock else group.rate_hz
        self.rate_hz = rate_hz if rate_hz and MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ else None
        self.columns = [
            column
            for column, values in enumerate(first)
            if values.dtype.kind in "biuf" and not (self.clock and self.clock.column == column)
        ]
        unnamed = all(name == f"ch{column}" for column, name in enumerate(group.names))
        self.names = tuple(
            group.names[number if unnamed else column] for number, column in enumerate(self.columns)
        )

    @property
    def known_rate_hz(self) -> float:
        if self.rate_hz:
            return self.rate_hz
        doubt = "has uneven times" if self.clock else "does not say its sampling rate"
        raise UserError(f"{self.path} {doubt}; give the rate with --rate HZ")

    def channels(self) -> list[Channel]:
        group = self.group
        samples = group.samples
        if not group.counted:
            samples = sum(len(piece[0]) for piece in group.read(_step(group)))
        return [
            Channel(name, group.units[column] or None, self.rate_hz, samples)
            for name, column in zip(self.names, self.columns, strict=True)
        ]

    def chunks(self, task: str, piece_s: float, longest_s: float) -> Iterator[Chunk]:
        rate_hz, first = self.known_rate_hz, 0
        longest = max(1, int(min(BLOCK_BYTES / 4 / len(self.names), longest_s * rate_hz)))
        for piece in self._pieces(max(1, round(piece_s * rate_hz))):
            for start in range(0, len(piece[0]), longest):
                rows = [piece[column][start : start + longest] for column in self.columns]
                with np.errstate(all="ignore"):  # what overflows is for sensor health to flag
                    samples = np.stack(rows, dtype=np.float32, casting="unsafe")
                yield Chunk(task, self.names, rate_hz, first, samples)
                first += samples.shape[1]

    def _pieces(self, step: int) -> Iterator[Piece]:
        pieces, last, done = self.group.read(step), None, 0
        while True:
            with refusing_damage(self.path):
                if (piece := next(pieces, None)) is None:
                    return
                if self.clock and self.follows_clock:
                    seconds = self.clock.seconds(piece, last or piece)
                    if last:  # the step from the piece before counts too
                        seconds = np.append(0.0, seconds)
                    if jump := first_jump(seconds, self.known_rate_hz):
                        sample = done + jump if last else jump + 1
                        raise UserError(
                            f"{self.path}: the time jumps at sample {sample:,}; "
                            "split the file there, or give --rate HZ to pass over the times"
                        )
                    last, done = [values[-1:].copy() for values in piece], done + len(piece[0])
            yield piece


def _step(group: Group) -> int:
    return max(1, _PIECE_VALUES // len(group.names))
