"""The PHM Society's 2010 challenge: three ball-nose cutters, with wear after each of 315 cuts."""

import re
from pathlib import Path

import numpy as np

from edgelife.dataset import Dataset, Description, Life
from edgelife.errors import UserError
from edgelife.tables import Table, read_table
from edgelife_training.importing import labels
from edgelife_training.importing.labels import Floats

CREDIT = "PHM Society 2010 Data Challenge; X. Li et al., SIMTech (doi:10.21227/jdxd-yy51)"
CHANNELS = ("force_x", "force_y", "force_z", "vib_x", "vib_y", "vib_z", "ae_rms")
RATE_HZ = 50_000.0


def import_phm2010(source: Path) -> Dataset:
    """`source` is a table of features for each cut, or its folder, with the wear files in it."""
    folder = source if source.is_dir() else source.parent
    wear_files = {path.name.partition("_")[0]: path for path in folder.rglob("c[0-9]_wear.csv")}
    if not wear_files:
        raise UserError(f"{folder} holds no wear file such as c1_wear.csv; give the set's folder")
    wear_um = {cutter: _worst_flute_um(path) for cutter, path in sorted(wear_files.items())}
    tables = sorted(folder.glob("features*.csv*")) if source.is_dir() else [source]
    return _from_features(read_table(tables[0]), wear_um)


def _worst_flute_um(path: Path) -> dict[int, float]:
    table = read_table(path)
    flutes = [labels.read_wear_um(table, f"flute_{flute}", "um") for flute in (1, 2, 3)]
    return dict(zip(table.numbers("cut").tolist(), np.max(flutes, axis=0).tolist(), strict=True))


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
