"""NASA's milling set: 16 face mills, with a 36 s sample of each run and its wear afterwards."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.plant import Machine
from edgelife.tables import read_table
from edgelife_daq.recordings import Hints, Recording, refusing_damage
from edgelife_daq.recordings.contents import Contents, Group, Piece
from edgelife_training.importing.cuts import RecordedCut, Track, measure_cuts

CREDIT = "A. Agogino and K. Goebel, BEST Lab, UC Berkeley; NASA Prognostics Data Repository"
RATE_HZ = 250.0
KINDS = {
    "smcAC": "current",
    "smcDC": "current",
    "vib_table": "vibration",
    "vib_spindle": "vibration",
    "AE_table": "acoustic_emission",
    "AE_spindle": "acoustic_emission",
}
_CONDITIONS = ("DOC", "feed", "material")
_RUN_SAMPLES = 9000


def import_nasa(source: Path, track: Track = iter) -> Dataset:
    """`source` is `mill.mat`, its folder, or a folder with `signals.npz` and `runs.csv`."""
    runs = read_runs(source)
    return measure_cuts(runs, nasa_machine(runs[0].open().names), track, CREDIT)


def nasa_machine(channels: Sequence[str]) -> Machine:
    """What a plant file must say of a machine for it to measure replayed runs alike."""
    declared = {name: {"kind": KINDS[name], "unit": "V"} for name in channels}
    return Machine.model_validate({"channels": declared, "passes": {"channels": channels}})


def read_runs(source: Path) -> list[RecordedCut]:
    path = source
    if source.is_dir():
        path = source / ("mill.mat" if (source / "mill.mat").exists() else "signals.npz")
    with refusing_damage(path):
        runs = _from_npz(path) if path.suffix == ".npz" else _from_mat(path)
        return [_as_cut(path, run) for run in runs]


def _from_mat(path: Path) -> list[Mapping[str, Any]]:
    with path.open("rb") as file:
        runs = scipy.io.loadmat(file, simplify_cells=True).get("mill")
    if runs is None:
        raise UserError(f"{path} has no variable named mill; give NASA's mill.mat")
    return runs if isinstance(runs, list) else [runs]


def _from_npz(path: Path) -> list[Mapping[str, Any]]:
    with np.load(path) as arrays:
        signals, channels = arrays["signals"], arrays["channels"].tolist()
    table = read_table(path.with_name("runs.csv"))
    noted = {
        name: table.numbers(name)
        for name in ("case", "run", "VB", "time", "n_samples", *_CONDITIONS)
    }
    return [
        {name: values[row] for name, values in noted.items()}
        | dict(zip(channels, samples.T, strict=True))
        for row, samples in enumerate(signals)
    ]


def _as_cut(path: Path, run: Mapping[str, Any]) -> RecordedCut:
    signals = {name: run[name] for name in KINDS if name in run}
    samples = run.get("n_samples", len(run["smcAC"]))
    return RecordedCut(
        f"case {run['case']:g}, run {run['run']:g}",
        life=f"{run['case']:g}",
        open=partial(_as_recording, path, signals),
        wear_um=round(1000 * float(run["VB"]), 6),
        age_s=60 * float(run["time"]),
        conditions={name: float(run[name]) for name in _CONDITIONS},
        flaw="" if samples == _RUN_SAMPLES else f"it has {samples:g} samples, not {_RUN_SAMPLES}",
    )


def _as_recording(path: Path, signals: Mapping[str, NDArray[Any]]) -> Recording:
    names, piece = list(signals), list(signals.values())

    def read(columns: Sequence[int], _step: int) -> Iterator[Piece]:
        yield [piece[column] for column in columns]

    group = Group(names, ["V"] * len(names), RATE_HZ, len(piece[0]), read)
    return Recording(path, Contents([group]), Hints())
