"""Remembers recent commands, so that each counts once and no id stands for two of them."""

from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import Struct

from edgelife.messages import SECOND_NS, Command

_FEWEST_REMEMBERED, _MOST_REMEMBERED = 100, 2000
"""Between these counts, a command is forgotten after two days."""
_REMEMBERED_NS = 48 * 3600 * SECOND_NS
_SENDINGS_KEPT = 8
_SAME_TIME_NS = 30 * SECOND_NS
_MAY_DIFFER = ("machine", "seq", "time_ns", "id", "by", "at_ns", "ago", "replaces", "edge")
"""Someone who sends a command again may by then be looking at what it did."""


class Sent(Struct, array_like=True):
    clock_ns: int
    sent_ns: list[int]
    """When it was sent, the first time that it was taken coming first."""
    digest: bytes = b""
    """Of what it said. Empty if release 0.1.0 took it."""
    at_ns: int | None = None
    refused: bool = False


class CommandIds(Struct):
    sent: dict[str, Sent] = {}
    """Oldest first."""

    def recognise(self, command: Command) -> Literal["new", "delivered", "repeated", "another"]:
        """`delivered` is a sending that the log holds twice, and `repeated` a second sending.

        `another` is a different command under the id of one that was taken.
        """
        if (sent := self.sent.get(command.id)) is None:
            return "new"
        same = not sent.digest or (sent.digest == _digest(command) and _same_time(sent, command))
        if same and command.time_ns in sent.sent_ns:
            return "delivered"
        return "new" if sent.refused else "repeated" if same else "another"

    def remember(self, command: Command, clock_ns: int, refused: bool) -> None:
        earlier = self.sent.pop(command.id, None)
        if earlier and not earlier.refused:
            first, *later = earlier.sent_ns
            earlier.sent_ns = [first, *later[-_SENDINGS_KEPT:], command.time_ns]
            self.sent[command.id] = earlier
            return
        sendings = [command.time_ns, *(earlier.sent_ns[:_SENDINGS_KEPT] if earlier else ())]
        at_ns = getattr(command, "at_ns", None)
        self.sent[command.id] = Sent(clock_ns, sendings, _digest(command), at_ns, refused)
        while len(self.sent) > _FEWEST_REMEMBERED:
            oldest, sent = next(iter(self.sent.items()))
            if len(self.sent) < _MOST_REMEMBERED and sent.clock_ns > clock_ns - _REMEMBERED_NS:
                break
            del self.sent[oldest]


def _digest(command: Command) -> bytes:
    said = {
        name: value
        for name, value in msgspec.structs.asdict(command).items()
        if name not in _MAY_DIFFER or (name == "edge" and hasattr(command, "reason"))
    }
    packed = msgspec.msgpack.encode([command.__struct_config__.tag, said], order="sorted")
    return blake2b(packed, digest_size=8).digest()


def _same_time(sent: Sent, command: Command) -> bool:
    """Either the same time of day, or as long ago: "20min ago" is another time at each sending."""
    at_ns: int | None = getattr(command, "at_ns", None)
    if at_ns is None or sent.at_ns is None:
        return at_ns == sent.at_ns
    moved_ns = at_ns - sent.at_ns
    return min(abs(moved_ns), abs(moved_ns - command.time_ns + sent.sent_ns[0])) < _SAME_TIME_NS
