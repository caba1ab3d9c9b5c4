"""Hand-made signals, and a features stage to put them through."""

from itertools import pairwise

import numpy as np
from msgspec import structs

from edgelife import wire
from edgelife.columns import column_names
from edgelife.messages import Block, Context, DeadLetter, Gap, Watermark, Window
from edgelife.plant import Plant
from edgelife.topics import DEAD_LETTERS, SIGNALS, WINDOWS
from edgelife_features.stage import FeaturesStage

MACHINE = "lathe"
START_NS = 1_800_000_000 * 10**9
RATE_HZ = 1000.0


def at(seconds):
    return START_NS + round(seconds * 1e9)


def seconds(time_ns):
    return round((time_ns - START_NS) / 1e9, 6)


def levels(*steps, rate_hz=RATE_HZ, noise=1.0, seed=0):
    """A signal that holds each (seconds, level) in turn, and is noisier under load."""
    level = np.concatenate([np.full(round(s * rate_hz), float(value)) for s, value in steps])
    spread = noise + 0.03 * np.abs(level - level[np.abs(level).argmin()])
    return level + spread * np.random.default_rng(seed).standard_normal(len(level))


def blocks(
    channels, rate_hz=RATE_HZ, *, task="main", start_s=0.0, first=0, acquisition=1, cuts=None
):
    """`channels` maps names to samples. By default a block lasts a tenth of a second."""
    samples = np.array(list(channels.values()), np.float32)
    count = samples.shape[1]
    cuts = range(0, count, max(1, round(rate_hz / 10))) if cuts is None else cuts
    return [
        Block(
            MACHINE, 0, at(start_s + start / rate_hz), task, acquisition, first + start, rate_hz,
            tuple(channels), np.ascontiguousarray(samples[:, start:end]).data.cast("B"),
        )
        for start, end in pairwise(sorted({0, *cuts, count}))
    ]  # fmt: skip


def context(time_s, **said):
    return Context(MACHINE, 0, at(time_s), **said)


def watermark(time_s, final=False):
    return Watermark(MACHINE, 0, at(time_s), final)


def in_order(*records):
    """What the control says comes before a block that starts at the same time."""
    return sorted(records, key=lambda record: (record.time_ns, isinstance(record, Block)))


def numbered(records):
    """As they would come from the broker."""
    renumbered = (structs.replace(record, seq=seq) for seq, record in enumerate(records, 1))
    return [wire.decode(SIGNALS, wire.encode(record)) for record in renumbered]


def stage_for(**machine):
    return FeaturesStage(Plant.model_validate({"machines": {MACHINE: machine}}))


def run(records, **machine):
    """Fails unless every output is fit to travel on its topic."""
    outputs = stage_for(**machine).process(numbered(records))
    return [
        wire.decode(DEAD_LETTERS if isinstance(each, DeadLetter) else WINDOWS, wire.encode(each))
        for each in outputs
    ]


def only(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def spans(outputs):
    return [(seconds(output.start_ns), seconds(output.time_ns)) for output in outputs]


def value(window, column):
    return float(window.values[column_names(window.columns).index(column)])


def age_s(outputs, tool=None):
    return sum(each.cut_s for each in only(Window | Gap, outputs) if tool in (None, each.tool))


def picture(outputs):
    """A letter a window: S for steady, c for the rest of a cut, and a dot for air."""
    return "".join("S" if w.steady else "c" if w.cut_s else "." for w in only(Window, outputs))
