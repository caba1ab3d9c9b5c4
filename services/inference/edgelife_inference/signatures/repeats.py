"""Counts a machine's parts from the rounds of one of its tools, where no counter does."""

from msgspec import Struct

from edgelife.messages import Window

_PATIENCE = 25
"""Parts after which a counter that once moved is taken to be dead. Some count a bar at a time."""


class Repeats(Struct):
    counter: int | None = None
    unmoved: int = _PATIENCE
    """Parts since the counter last moved."""
    cut_s: float = 0.0
    leader: str = ""
    """The tool whose rounds are counted."""
    last_s: dict[str, float] = {}
    """By tool: the machine's cutting time when it last finished a round."""
    alone: int = 0
    """Rounds in a row that the leader has finished with no other tool's in between."""

    def watch(self, window: Window) -> None:
        self.cut_s += window.cut_s
        if window.parts is not None and window.parts != self.counter:
            self.unmoved = self.unmoved if self.counter is None else 0
            self.counter = window.parts

    def parts(self, tool: str, rounds: int) -> int:
        """How many parts to count, now that the tool has finished these rounds."""
        before_s, self.last_s[tool] = self.last_s.pop(tool, None), self.cut_s
        if len(self.last_s) > 64:
            del self.last_s[next(iter(self.last_s))]
        led_s = self.last_s.get(self.leader)
        # Another tool takes over if the leader has missed a part, or was missing from the start.
        has_lapsed = led_s is None or (before_s is not None and led_s < before_s)
        if tool != self.leader and not has_lapsed:
            return 0
        # A tool that is called twice may seem to repeat within a part, but the others do not.
        others_s = [each_s for each, each_s in self.last_s.items() if each != tool]
        is_alone = before_s is not None and max(others_s, default=before_s) < before_s
        self.alone = (self.alone + 1) * is_alone
        if self.alone == 1:
            return 0
        rounds += self.alone == 2  # the others have stopped, so the one before was a part too
        self.leader, self.unmoved = tool, self.unmoved + rounds
        return rounds if self.unmoved - rounds >= _PATIENCE else 0
