"""The PHM Society's 2010 challenge: three ball-nose cutters, with wear after each of 315 cuts."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from edgelife.dataset import Dataset, Description, Life
from edgelife.errors import UserError
from edgelife.plant import Machine
from edgelife.tables import Table, read_table
from edgelife_daq.recordings import Hints, Recording, delimited, refusing_damage
from edgelife_daq.recordings.contents import Contents
from edgelife_training.importing import flutes, labels
from edgelife_training.importing.cuts import RecordedCut, Track, measure_cuts
from edgelife_training.importing.labels import Floats

log = logging.getLogger(__name__)

CREDIT = "PHM Society 2010 Data Challenge; X. Li et al., SIMTech (doi:10.21227/jdxd-yy51)"
RATE_HZ = 50_000.0
KINDS = {
    **dict.fromkeys(["force_x", "force_y", "force_z"], "force"),
    **dict.fromkeys(["vib_x", "vib_y", "vib_z"], "vibration"),
    "ae_rms": "acoustic_emission",
}
_PASS_SAMPLES = 2120
"""As in the CABLSTM paper, which keeps one sample in a hundred."""


def import_phm2010(source: Path, track: Track = iter) -> Dataset:
    """`source` is the original folder, or a table of features for each cut or that table's folder.

    The wear files are looked for in and under that folder.
    """
    folder = source if source.is_dir() else source.parent
    wear_files = {path.name.partition("_")[0]: path for path in folder.rglob("c[0-9]_wear.csv")}
    if not wear_files:
        raise UserError(f"{folder} holds no wear file such as c1_wear.csv; give the set's folder")
    wear_um = {cutter: _worst_flute_um(path) for cutter, path in sorted(wear_files.items())}
    if not source.is_dir():
        return _from_features(read_table(source), wear_um)
    if files := sorted(folder.rglob("c_[0-9]_[0-9][0-9][0-9].csv"), key=lambda path: path.name):
        return _from_waveforms(files, wear_um, track)
    if tables := sorted(folder.glob("features*.csv*")):
        return _from_features(read_table(tables[0]), wear_um)
    raise UserError(f"{folder} holds neither cuts such as c_1_001.csv nor a features*.csv table")


def _from_waveforms(
    files: Sequence[Path], wear_um: dict[str, dict[int, float]], track: Track
) -> Dataset:
    cuts, unlabelled = {}, set()
    for path in files:
        _, number, cut = path.stem.split("_")
        if (cutter := f"c{number}") in wear_um:
            worn_um = wear_um[cutter].get(int(cut), np.nan)
            cuts[path.name] = RecordedCut(path.name, cutter, partial(_open_cut, path), worn_um)
        else:
            unlabelled.add(cutter)
    if unlabelled:
        log.warning("left out %s: no wear file", ", ".join(sorted(unlabelled)))
    if not cuts:
        raise UserError(f"{files[0].parent} holds no cut of a cutter that has a wear file")
    channels = {name: {"kind": kind} for name, kind in KINDS.items()}
    passes = {"channels": list(KINDS), "samples": _PASS_SAMPLES}
    machine = Machine.model_validate({"channels": channels, "passes": passes})
    return measure_cuts(list(cuts.values()), machine, track, CREDIT)


def _open_cut(path: Path) -> Recording:
    with refusing_damage(path):
        (group,) = delimited.read(path).groups
        if len(group.names) != len(KINDS):
            raise UserError(f"{path} has {len(group.names)} columns, not 7; copy it again")
        return Recording(path, Contents([replace(group, names=list(KINDS))]), Hints(RATE_HZ))


def _worst_flute_um(path: Path) -> dict[int, float]:
    table = read_table(path)
    worst_um = flutes.worst_wear_um(table, ["flute_1", "flute_2", "flute_3"], "um")
    return dict(zip(table.numbers("cut").tolist(), worst_um.tolist(), strict=True))


def _from_features(table: Table, wear_um: dict[str, dict[int, float]]) -> Dataset:
    samples, cuts = table.numbers("n_samples"), table.numbers("cut")
    features = {
        name.replace("__", "_"): _as_we_define_it(name, table.numbers(name), samples)
        for name in table.columns
        if "__" in name
    }
    if not features:
        raise UserError(f"{table.path} has no column such as force_x__rms; give the feature table")
    values = np.stack(list(features.values()), axis=1, dtype=np.float32)
    lives = []
    for cutter, unordered in labels.rows_by_life(table, "cutter").items():
        rows = unordered[np.argsort(cuts[unordered])]
        worn_um = np.array([wear_um.get(cutter, {}).get(cut, np.nan) for cut in cuts[rows]])
        age_s = np.cumsum(samples[rows]) / RATE_HZ
        filled_um = labels.interpolate_wear(age_s, worn_um)
        lives.append(Life(cutter, age_s, values[rows], filled_um, ~np.isnan(worn_um)))
    rates_hz = dict.fromkeys(
        (name.partition("__")[0] for name in table.columns if "__" in name), RATE_HZ
    )
    return Dataset(
        Description(columns=tuple(features), rates_hz=rates_hz, credit=CREDIT), tuple(lives)
    )


def _as_we_define_it(name: str, values: Floats, samples: Floats) -> Floats:
    """The table has excess kurtosis, and energies that grow with the length of the cut."""
    if name.endswith("__kurtosis"):
        return values + 3
    return values / samples if re.search(r"__wp_energy_\d+$", name) else values
