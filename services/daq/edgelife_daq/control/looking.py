"""Watches a control for a moment, for `edgelife check` and `edgelife discover`."""

import time
from contextlib import closing
from dataclasses import dataclass

from edgelife import clock
from edgelife.messages import Context, Record
from edgelife.plant import Machine
from edgelife.plant.control import Control
from edgelife_daq.control.changes import counts_shown
from edgelife_daq.control.choosing import choose
from edgelife_daq.control.link import ShownCount, TableRow
from edgelife_daq.control.memory import Memory
from edgelife_daq.control.protocols import connect
from edgelife_daq.control.state import ControlState


@dataclass(frozen=True, slots=True)
class Look:
    name: str
    state: ControlState
    table: list[TableRow]
    tools: list[str]
    """Those that were seen in use."""
    limits: dict[str, ShownCount]
    """By tool, from the items `life_limit` and `life_counter`."""
    unfollowed_paths: int


def look_at(control: Control, machine: Machine, seconds: float) -> Look:
    """Raises LinkError or MismatchError."""
    state = ControlState("", machine, Memory())
    with closing(connect(control)) as link:
        chosen, report = choose(link, control, machine), link.read()
        table, end_s = report.table or [], time.monotonic() + seconds
        records: list[Record] = [*state.resume(chosen, report, clock.now_ns())]
        limits: dict[str, ShownCount] = {}
        while True:
            records += state.take(link.read(), clock.now_ns())
            for path in state.paths.values():
                shown = counts_shown(path.items.roles, state.values, path.certain_tool, path.name)
                limits |= {tool: count for tool, count in shown.items() if tool and count.limit}
            if time.monotonic() >= end_s:
                break
            time.sleep(control.poll_s)
    tools = [each.tool for each in records if isinstance(each, Context) and each.tool]
    unfollowed = max(0, len(link.offer.paths) - len(chosen))
    return Look(link.offer.name, state, table, list(dict.fromkeys(tools)), limits, unfollowed)
