"""What the control of a simulated machine shows, for trying edgelife without a machine."""

from collections.abc import Iterator
from typing import NamedTuple

from edgelife.plant import Machine
from edgelife_daq.simulator import Move, moves

_IDLE_LOAD_PCT, _ROUGHING_LOAD_PCT = 3, 40

LATHE = {
    "source": {
        "kind": "simulator",
        "life_parts": 12,
        "scatter": 0,
        "first_edges": "unknown",
        "jobs": [
            {
                "name": "O1200",
                "parts": 10**6,
                "cuts": [
                    {"tool": "T1", "length": "4s"},
                    {"tool": "T1", "length": "3s", "load": 0.7},
                    {"tool": "T2", "length": "4s", "load": 0.4},
                    {"tool": "T3", "length": "3s", "load": 0.6},
                ],
            }
        ],
    },
    "tools": {name: {"life_parts": 12} for name in ("T1", "T2", "T3")},
}
"""A part takes about half a minute, and the operator resets a tool's counter at each change."""


class Screen(NamedTuple):
    time_ns: int
    values: dict[str, str]
    """By the role that each has."""
    used: dict[str, int]
    """Each tool's life counter, by its number: the parts that its edge has finished."""


def screens(machine_id: str, machine: Machine, start_ns: int) -> Iterator[Screen]:
    """One for each move. Every tool needs `life_parts`, and a name such as T4."""
    used: dict[str, int] = {}
    in_part: set[str] = set()
    part = 0
    for move in moves(machine_id, machine, start_ns):
        if move.part.number != part:
            used = {tool: count + (tool in in_part) for tool, count in used.items()}
            part, in_part = move.part.number, set()
        if move.kind == "change":
            life_parts = machine.tools[move.tool].life_parts or 0
            used = used | {_number(move): round(move.used * life_parts)}
            in_part.discard(_number(move))
        elif move.cutting:
            in_part.add(_number(move))
        yield Screen(move.start_ns, _values(move), used)


def _number(move: Move) -> str:
    return move.tool.removeprefix("T")


def _values(move: Move) -> dict[str, str]:
    feeding = move.kind in ("feed", "cut")
    worn = 1 + move.edge.load_rise * move.edge.worn(move.used)
    cutting_pct = _ROUGHING_LOAD_PCT * move.effort * move.harm * worn * move.cutting
    return {
        "tool": _number(move),
        "execution": "ACTIVE" if move.running else "READY",
        "program": move.part.job,
        "parts": str(move.part.number),
        "speed": f"{move.rpm[1]:.0f}",
        "load": f"{_IDLE_LOAD_PCT * bool(move.rpm[1]) + cutting_pct:.0f}",
        "feed": f"{move.operation.feed_mm_min * move.part.feed * feeding / 60:.3f}",
    }
