"""Counts parts: by the control's counter, and by the program's repeats while that stands still."""

from collections import deque

from msgspec import Struct

MAX_PARTS_AT_ONCE = 100
_MAX_PARTS_UNWATCHED = 20_000
_PAUSES = ("FEED_HOLD", "INTERRUPTED", "OPTIONAL_STOP", "PROGRAM_STOPPED", "WAIT")
_ENDS = ("READY", "PROGRAM_COMPLETED")
_ALIKE = 0.3
"""Two runs of one program are repeats if their running times differ by less than this share."""
_SHORTEST_RUN_S = 1.0
_MOST_TOOLS_A_LOOP = 60


class PartCounter(Struct):
    """Rises by the parts made, though the control's counter is reset, or jumps and comes back."""

    total: int | None = None
    last: int | None = None
    before_jump: int | None = None
    has_moved: bool = False
    repeats: int = 0
    """Parts counted from repeats since the counter last moved."""

    def read(self, reading: float, watched: bool) -> bool:
        """Returns whether the control has counted."""
        count, last = int(reading), self.last
        self.last = count
        if last is None:
            self.total = count if self.total is None else self.total
        return last is not None and count != last and self.count(self._made(count, last, watched))

    def start_again(self) -> None:
        """A total that falls tells the chain that parts may have been missed."""
        self.total = self.total and 0

    def count(self, made: int) -> bool:
        self.total = self.total or 0
        if made:
            self.total += max(0, made - self.repeats)
            self.has_moved, self.repeats = True, 0
        return made > 0

    def repeat(self, made: int) -> None:
        if made:
            self.total, self.repeats = (self.total or 0) + made, self.repeats + made

    def _made(self, count: int, last: int, watched: bool) -> int:
        # A step of one is a part, even where it could also be the return from a jump.
        origins = [last] if count == last + 1 else [self.before_jump, last]
        most = MAX_PARTS_AT_ONCE if watched else _MAX_PARTS_UNWATCHED
        for origin in origins:
            if origin is not None and 0 <= count - origin <= most:
                self.before_jump = None
                return count - origin
        if self.before_jump is None:
            self.before_jump = last
        if not watched:
            self.start_again()
        return 0


class ProgramRepeats:
    """Finds a program's repeats: from its ends, or from the order of its tools if it never ends.

    A run counts only beside another of about its length, so a trial or an aborted run does not.
    """

    def __init__(self, counter: PartCounter) -> None:
        self._counter = counter
        self._program: str | None = None
        self._running_s = 0.0
        self._runs_s: deque[float] = deque(maxlen=3)
        self._uncounted = 0
        self._counter_moved = False
        self._says_ready = False
        self._tools: deque[str] = deque(maxlen=3 * _MOST_TOOLS_A_LOOP)
        self._loop: list[str] = []

    def ran(self, seconds: float) -> None:
        self._running_s += seconds

    def counter_moved(self) -> None:
        self._uncounted, self._counter_moved = 0, self._running_s > 0

    def in_use(self, tool: str, program: str | None) -> None:
        """While the program runs."""
        if not self._running_s and program != self._program:
            self._program, self._uncounted = program, 0
            self._runs_s.clear()
        ends = self._counter.has_moved or len(self._runs_s) > 1
        if tool and not ends and not (self._tools and self._tools[-1] == tool):
            self._tools.append(tool)
            self._counter.repeat(self._loops())

    def stopped(self, state: str) -> None:
        self._says_ready |= state in _ENDS
        # Some controls say STOPPED at a program's end, and others at an M00 within it.
        if state.removeprefix("PROGRAM_") in _PAUSES or state in _PAUSES:
            return
        if self._running_s and not (state == "STOPPED" and self._says_ready):
            self._end()

    def _end(self) -> None:
        run_s, self._running_s = self._running_s, 0.0
        counted, self._counter_moved = self._counter_moved or bool(self._loop), False
        self._tools.clear()
        self._loop = []
        if run_s < _SHORTEST_RUN_S:
            return
        is_repeat = any(abs(run_s - each) < _ALIKE * each for each in self._runs_s)
        self._runs_s.append(run_s)
        if not counted:
            self._uncounted = self._uncounted + 1 if is_repeat else 1
        # A counter that works may count a moment late, or once for a part of two programs.
        patience = 1 if self._counter.repeats else 3 if self._counter.has_moved else 2
        if is_repeat and self._uncounted >= patience:
            self._counter.repeat(self._uncounted)
            self._uncounted = 0

    def _loops(self) -> int:
        """The same tools three times over are three parts, and each further time is one more."""
        tools, made = list(self._tools), 0
        if self._loop and tools[-len(self._loop) :] == self._loop:
            made = 1
        elif not self._loop or len(tools) >= 3 * len(self._loop):
            for length in range(2, len(tools) // 3 + 1):
                if tools[-3 * length :] == tools[-length:] * 3:
                    self._loop, made = tools[-length:], 3
                    break
        if made:
            self._tools.clear()
        return made
