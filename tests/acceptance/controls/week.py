"""Machines with a control and nothing else, whose operators tell only the control of a change."""

from edgelife.messages import SECOND_NS, Watermark
from edgelife.plant import Machine
from edgelife_daq.control.link import ShownCount, TableRow
from edgelife_daq.control.simulated import screens
from edgelife_daq.simulator import moves
from tests.support.controls import START_NS, Bench

COUNTS = {"T1": 12, "T2": 20}
HABITS = ("counts up", "counts down", "tool table", "wear offsets", "dead part counter")
_ITEMS = {
    "counts down": {"life_counter": "left", "life_limit": "limit"},
    "tool table": {},
    "wear offsets": {"wear_offset": {"item": "offsets", "per_tool": True}},
}


def shop_machine(seed, cut):
    """Operators change an edge when it has made its count, or a part or two later."""
    cuts = [{"tool": "T1", "length": cut}, {"tool": "T2", "length": cut, "load": 0.3}]
    source = {"kind": "simulator", "seed": seed, "duration": "168h", "air": "30s", "scatter": 0.1}
    source |= {"first_edges": "unknown", "jobs": [{"parts": 10**6, "cuts": cuts}]}
    tools = {tool: {"life_parts": count} for tool, count in COUNTS.items()}
    return Machine.model_validate({"source": source, "tools": tools})


def changes_made(machine):
    """Each tool's, by their times."""
    changes = [it for it in moves("", machine, START_NS) if it.kind == "change"][len(COUNTS) :]
    return {tool: [it.start_ns for it in changes if it.tool == tool] for tool in COUNTS}


def told(machine, habit):
    """The plant file's settings, the records, and when each counter reached its limit."""
    items = _ITEMS.get(habit, {"life_counter": "used", "life_limit": "limit"})
    tools = {tool: {"life_parts": count} for tool, count in COUNTS.items()}
    # Only a control that has no counter needs the plant file to give the count.
    tools = tools if habit == "wear offsets" else {tool: {} for tool in COUNTS}
    bench = Bench("tool", "execution", "program", "parts", "feed", items=items, tools=tools).start()
    reached, before = {tool: [] for tool in COUNTS}, None
    for screen in screens("", machine, START_NS):
        for tool, count in COUNTS.items():
            used = screen.used.get(tool[1:], 0)
            if before and before.used.get(tool[1:], count) < count <= used:
                reached[tool].append(screen.time_ns)
        before, (values, table) = screen, _shown(screen, habit)
        if screen.time_ns - bench.now_ns > 4 * SECOND_NS:  # a poll in the middle of a long move
            bench.show(4)
            bench.records.append(Watermark("", 0, bench.now_ns - SECOND_NS))
        bench.show((screen.time_ns - bench.now_ns) / SECOND_NS, table, **values)
    bench.records.append(Watermark("", 0, bench.show(4).now_ns + SECOND_NS))
    control = {"url": bench.machine.control.url}
    return {"control": control, "tools": tools}, bench.records, reached


def _shown(screen, habit):
    tool = screen.values["tool"]
    used, limit = screen.used.get(tool), COUNTS[f"T{tool}"]
    offsets = ",".join(f"{0.001 * screen.used.get(each[1:], 0):.3f}" for each in COUNTS)
    values = screen.values | {
        "used": used,
        "left": limit - used,
        "limit": limit,
        "offsets": offsets,
    }
    if habit == "dead part counter":
        values["parts"] = 0
    table = [
        TableRow(each, count=ShownCount(used, "parts", limit=COUNTS[f"T{each}"]))
        for each, used in screen.used.items()
    ]
    return values, table if habit == "tool table" else None
