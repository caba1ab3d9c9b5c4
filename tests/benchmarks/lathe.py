"""The reference lathe: 21 channels at 50 kHz to 1 MHz. A part is 4 s of air and 10 s of cut."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from edgelife.columns import pack_columns
from edgelife.messages import SECOND_NS, Block, Context, NewEdge, Watermark
from edgelife.plant import Machine, load_plant
from edgelife_daq.simulator import simulate

LOOP_S = 14
MID_CUT_S = 10
LEARNING_PARTS = 4
"""After so many, a tool has its signature."""
BLOCKS_A_SECOND = 10
_PART_DONE_S = 2
LOAD = "F_f"
CHANNELS = {
    name: {"kind": channel.kind, "rate": f"{channel.rate_hz:.0f}Hz"}
    for name, channel in load_plant(Path("deploy/plants/paper-lathe.yaml"))
    .machines["lathe"]
    .channels.items()
}
FEATURES = ("mean", "rms", "max", "skewness", "kurtosis", "std", "peak_to_peak", "crest_factor")
COLUMNS = pack_columns([(list(CHANNELS), FEATURES)])
SETTINGS = {"source": {"kind": "simulator"}, "channels": CHANNELS, "load": LOAD}


def plant_settings(machines, tools=1, **more):
    lathe = SETTINGS | {"tools": {f"T{n + 1}": {"model": "turning"} for n in range(tools)}}
    return {
        "templates": {"lathe": lathe},
        "machines": {f"lathe-{number}": {"template": "lathe"} for number in range(machines)},
        "kafka": {"partitions": 6},
        **more,
    }


@cache
def loop():
    """For each second, by task's channels: its blocks' samples. Made once, and then free."""
    source = {"kind": "simulator", "duration": f"{LOOP_S}s"}
    made = defaultdict(list)
    for record in simulate("lathe", Machine.model_validate(SETTINGS | {"source": source}), 0):
        if isinstance(record, Block):
            made[record.channels].append(record.samples)
    seconds = [{} for _ in range(LOOP_S)]
    for channels, pieces in made.items():
        for second, samples in zip(seconds, np.split(np.hstack(pieces), LOOP_S, 1), strict=True):
            second[channels] = [each.copy() for each in np.split(samples, BLOCKS_A_SECOND, 1)]
    return seconds


def new_edge(machine, time_ns, tool="T1"):
    return NewEdge(machine, 0, time_ns, f"{tool}@{time_ns}", "bench", tool, "job_change")


def signals(machine, start_ns, seconds):
    """The records of these seconds of the machine's work, not yet numbered."""
    for second in seconds:
        if second == 0:
            yield new_edge(machine, start_ns)
        if second == 0 or second % LOOP_S == _PART_DONE_S:
            said = {"tool": "T1", "running": True, "parts": (second + LOOP_S - 1) // LOOP_S}
            yield Context(machine, 0, start_ns + second * SECOND_NS, **said)
        for part in range(BLOCKS_A_SECOND):
            number = second * BLOCKS_A_SECOND + part
            time_ns = start_ns + number * SECOND_NS // BLOCKS_A_SECOND
            for channels, blocks in loop()[second % LOOP_S].items():
                count, data = blocks[part].shape[1], blocks[part].data.cast("B")
                clock = channels[0], 1, number * count, float(count * BLOCKS_A_SECOND)
                yield Block(machine, 0, time_ns, *clock, channels, data)
        yield Watermark(machine, 0, start_ns + (second - 1) * SECOND_NS)
