"""Production's work: 12 tools that each make two short cuts in a part, and a control."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from edgelife.messages import SECOND_NS, Context
from edgelife.plant import Machine
from edgelife_daq.simulator import simulate
from tests.benchmarks.lathe import LEARNING_PARTS
from tests.benchmarks.results import ROUNDS, START_NS

_TOOLS = [f"T{number + 1}" for number in range(12)]
_CUTS = [
    {"tool": tool, "length": f"{length_s:.1f}s", "load": load, "air": "0.5s"}
    for n, tool in enumerate(_TOOLS)
    for length_s, load in ((0.4 + n % 3 * 0.4, 0.6 + n % 4 * 0.2), (1 + n % 4 * 0.5, 1.2))
]
SETTINGS = {
    "source": {
        "kind": "simulator",
        "jobs": [{"cuts": _CUTS}],
        "parts": LEARNING_PARTS + ROUNDS + 1,
    },
    "channels": {
        "spindle_current": {"kind": "current", "unit": "A", "rate": "1kHz"},
        "vibration": {"kind": "vibration", "rate": "10kHz"},
    },
    "load": "spindle_current",
    "tools": {tool: {"life_parts": 80} for tool in _TOOLS},
}


class Round(NamedTuple):
    records: list
    length_s: float
    last_cut_ns: int
    """Some window that ends after this has been in cut."""


def plant_settings(machines):
    return {
        "templates": {"lathe": SETTINGS},
        "machines": {f"lathe-{number}": {"template": "lathe"} for number in range(machines)},
        "kafka": {"partitions": 6},
    }


@cache
def rounds():
    """Each ends as the last tool is called. After the first, each is one part."""
    records = list(simulate("lathe", Machine.model_validate(SETTINGS), START_NS))
    said = [(place, each) for place, each in enumerate(records) if isinstance(each, Context)]
    ends = [place for (_, a), (place, b) in pairwise(said) if a.tool == _TOOLS[-2] != b.tool]
    return [
        Round(records[start:end], length_ns / SECOND_NS, records[end].time_ns - 6 * SECOND_NS)
        for start, end in pairwise([0, *ends[LEARNING_PARTS : LEARNING_PARTS + ROUNDS]])
        for length_ns in [records[end].time_ns - records[start].time_ns]
    ]


def signals(machine, number):
    return (replace(each, machine=machine) for each in rounds()[number].records)
