"""Turns a control's observations into records. It has no I/O, and is handed the time."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from edgelife.messages import SECOND_NS, Block, Context, Gap, NewEdge, Record
from edgelife_daq.mtconnect.agent import Observation, Page
from edgelife_daq.mtconnect.cleaning import PartCounter, ToolInUse
from edgelife_daq.mtconnect.items import Items

TASK = "control"
RATE_HZ = 10
HOLD_NS = 5 * SECOND_NS
"""How long values stand without word from the agent."""
_REPEAT_NS = 10 * SECOND_NS  # for a reader that missed the last change
_PERIOD_NS = SECOND_NS // RATE_HZ
_UNSET = ("", "OFF", "FALSE", "NO", "INACTIVE")
_MAX_TEXT = 99  # a tool's number and asset must fit one name


class ControlState:
    def __init__(self, machine_id: str, items: Items, off_when_unavailable: bool = False):
        self.items = items
        self._off_when_unavailable = off_when_unavailable
        self._machine_id = machine_id
        self._values: dict[str, str | None] = {}
        self._tool = ToolInUse()
        self._parts = PartCounter()
        self._edge_mark: str | None = None
        self._marked_tool: str | None = None
        self._said: Context | None = None
        self._heard_ns = 0
        self._held_since_ns: int | None = None
        self._held = 0

    def resume(self, current: Page, now_ns: int, lost: str = "") -> Iterator[Record]:
        """Starts from every item's latest value. `lost` says why what came before was missed."""
        if lost:
            yield self._gap(now_ns, lost)
        self._values.clear()
        self._heard_ns = now_ns
        yield from self._apply(current.observations, current.instance, now_ns)

    def take(self, page: Page, now_ns: int) -> Iterator[Record]:
        """The observations that follow the last ones without a break."""
        if abs(now_ns - self._heard_ns) > HOLD_NS:
            yield self._gap(now_ns, "the agent was not read in time")
        else:
            yield from self._held_samples(now_ns)
        self._heard_ns = now_ns
        for _, together in groupby(page.observations, key=lambda each: each.instant):
            yield from self._apply(together, page.instance, now_ns)
        yield from self._context(now_ns)

    def silence(self, now_ns: int) -> Iterator[Record]:
        """The agent did not answer. After a while, nothing that it said can be relied on."""
        if now_ns - self._heard_ns > HOLD_NS:
            self._values.clear()
            yield from self._context(now_ns)

    def levels(self) -> dict[str, float]:
        """Each channel's present value; NaN where it has none."""
        return {name: self._level(items) for name, items in self.items.channels.items()}

    def _gap(self, now_ns: int, reason: str) -> Gap:
        self._held_since_ns = None
        return Gap(self._machine_id, 0, now_ns, min(self._heard_ns, now_ns), reason, TASK)

    def _apply(
        self, together: Iterable[Observation], instance: str, now_ns: int
    ) -> Iterator[Record]:
        changes = {each.item: each for each in together}
        watched = self._text("new_edge") is not None
        self._values |= {item: each.value for item, each in changes.items()}
        yield from self._context(now_ns)
        if mark := changes.get(self.items.roles.get("new_edge", "")):
            yield from self._new_edge(f"control-{instance}-{mark.sequence}", watched, now_ns)
        if self._text("new_edge") is not None:
            self._marked_tool = self._tool_in_use(now_ns) or self._marked_tool

    def _context(self, now_ns: int) -> Iterator[Context]:
        speeds_rpm = [_number(self._values.get(item)) for item in self.items.speeds]
        known_rpm = [abs(rpm) for rpm in speeds_rpm if rpm is not None]
        feed, to_mm_min = _number(self._text("feed")), self.items.feed_to_mm_min
        conditions = {
            "speed_rpm": max(known_rpm, default=None),
            "feed_mm_min": feed * to_mm_min if feed is not None and to_mm_min else None,
            "feed_override_pct": _number(self._text("feed_override")),
        }
        context = Context(
            machine=self._machine_id,
            seq=0,
            time_ns=now_ns,
            tool=self._tool_in_use(now_ns),
            running=self._is_running(speeds_rpm),
            program=self._text("program") or None,
            parts=self._parts.update(_number(self._text("parts"))),
            conditions={name: value for name, value in conditions.items() if value is not None},
        )
        said = self._said
        if (
            not said
            or now_ns - said.time_ns >= _REPEAT_NS
            or replace(said, time_ns=now_ns) != context
        ):
            self._said = context
            yield context

    def _is_running(self, speeds_rpm: list[float | None]) -> bool | None:
        if set(speeds_rpm) == {0}:
            return False
        if execution := self._text("execution"):
            return execution == "ACTIVE"
        # Nobody switches a machine off in mid-cycle: that is a lost connection.
        was_stopped = self._said is None or self._said.running is False
        moves = any(speeds_rpm) or any(level > 0 for level in self.levels().values())
        gone = "execution" in self.items.roles and not moves
        return False if self._off_when_unavailable and was_stopped and gone else None

    def _new_edge(self, edge_id: str, watched: bool, now_ns: int) -> Iterator[NewEdge]:
        """A return to 0 ends a pulse, or resets a counter. The first value is no change.

        If it changed unwatched and so did the tool, it might renew the wrong one, and is let pass.
        """
        mark, before = self._text("new_edge"), self._edge_mark
        if mark is None:
            return
        self._edge_mark = mark
        tool = self._tool_in_use(now_ns)
        is_set = mark.upper() not in _UNSET and _number(mark) != 0
        if before not in (None, mark) and is_set and (watched or tool == self._marked_tool):
            yield NewEdge(self._machine_id, 0, now_ns, edge_id, "control", tool or "", "scheduled")

    def _held_samples(self, now_ns: int) -> Iterator[Block]:
        """An agent reports only changes, so each value stands until the next."""
        levels = list(self.levels().values())
        if all(map(math.isnan, levels)):
            self._held_since_ns = None
            return
        if self._held_since_ns is None:
            self._held_since_ns, self._held = self._heard_ns, 0
        first = self._held
        self._held = max(first, math.ceil((now_ns - self._held_since_ns) / _PERIOD_NS))
        if self._held > first:
            samples = np.repeat(np.array(levels, np.float32), self._held - first)
            yield Block(
                machine=self._machine_id,
                seq=0,
                time_ns=self._held_since_ns + first * _PERIOD_NS,
                task=TASK,
                acquisition=self._held_since_ns // 1000,
                first=first,
                rate_hz=float(RATE_HZ),
                channels=tuple(self.items.channels),
                data=samples.data.cast("B"),
            )

    def _tool_in_use(self, now_ns: int) -> str | None:
        return self._tool.update(self._text("tool"), self._text("sister"), now_ns)

    def _level(self, items: list[str]) -> float:
        levels = (_number(self._values.get(item)) for item in items)
        return max((level for level in levels if level is not None), default=math.nan)

    def _text(self, role: str) -> str | None:
        value = self._values.get(self.items.roles.get(role, ""))
        return value and value[-_MAX_TEXT:]


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if abs(value) < 1e18 else None
