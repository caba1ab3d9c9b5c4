"""Trains the demo shop's models on the simulator. `make demo-models` runs it."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edgelife.bundle import Bundle, save_bundle
from edgelife.columns import column_names
from edgelife.dataset import Dataset, Description, Life
from edgelife.messages import Pass, Window
from edgelife.plant import Machine, load_plant
from edgelife_daq.simulator import moves, simulate
from edgelife_daq.simulator.settings import settings_of
from edgelife_features.recording import cut_recording
from edgelife_training.models import train_model
from edgelife_training.settings import Settings

NOTE = "valid for the simulator only"
_DURATION_S = 4000.0
_MACHINE = "training"
"""A simulated machine's name seeds it, so these edges are none of the demo's."""

_Cut = tuple[Window | Pass, float]
"""With the true wear at its end."""


def simulated_lives(machine: Machine, duration_s: float) -> Dataset:
    """Through the real features stage, with true wear as the label."""
    source = settings_of(machine).model_copy(update={"duration_s": duration_s})
    machine = machine.model_copy(update={"source": source})
    edges: dict[str, list[_Cut]] = defaultdict(list)
    for edge, cut in _cuts(machine):
        edges[edge].append(cut)
    windows = [each for cuts in edges.values() for each, _ in cuts if isinstance(each, Window)]
    about = Description(
        columns=column_names(windows[0].columns),
        window_s=machine.window_s,
        rates_hz={name: each.rate_hz for name, each in machine.channels.items() if each.rate_hz},
        pass_shape=machine.passes.shape if machine.passes else None,
    )
    *finished, _ = edges.items()
    return Dataset(about, tuple(_life(edge, cuts) for edge, cuts in finished))


def _cuts(machine: Machine) -> Iterator[tuple[str, _Cut]]:
    work = moves(_MACHINE, machine, 0)
    move = next(work)
    for record in cut_recording(machine, partial(simulate, _MACHINE, machine, 0)):
        if isinstance(record, Pass) or (isinstance(record, Window) and record.cut_s):
            while move.end_ns < record.time_ns:
                move = next(work)
            yield move.edge.id, (record, move.wear_um(record.time_ns))


def _life(name: str, cuts: list[_Cut]) -> Life:
    age_s = 0.0
    rows: list[tuple[float, Window, float]] = []
    passes = {}
    for record, wear_um in cuts:
        if isinstance(record, Pass):
            passes[len(rows) - 1] = record.waveform
        else:
            age_s += record.cut_s
            if record.steady:
                rows.append((age_s, record, wear_um))
    ages_s, windows, wears_um = zip(*rows, strict=True)
    return Life(
        name,
        np.array(ages_s),
        np.stack([window.values for window in windows]),
        np.array(wears_um),
        measured=np.ones(len(rows), bool),
        waveforms=np.array([*passes.values()], np.float32, ndmin=3)[: len(passes)],
        pass_rows=np.array([*passes], np.int64),
    )


def train_demo_model(machine: Machine, limit_um: float) -> Bundle:
    model, settings = "bigru", Settings()
    if machine.passes:
        model, settings = "cablstm", Settings(grid={"units": (16,), "stride": (16,)})
    bundle = train_model(model, simulated_lives(machine, _DURATION_S), limit_um, settings)
    return Bundle(replace(bundle.manifest, note=NOTE), bundle.graph, bundle.sample)


def main(plant_file: Path) -> None:
    """Writes a bundle beside the plant file for each model that it names."""
    users = {
        tool.model: (machine, tool.limit_um)
        for machine in reversed(load_plant(plant_file).machines.values())
        for tool in machine.tools.values()
        if tool.model and tool.limit_um
    }
    for name, (machine, limit_um) in users.items():
        path = plant_file.with_name(f"{name}.bundle")
        save_bundle(train_demo_model(machine, limit_um), path)
        print(f"wrote {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
