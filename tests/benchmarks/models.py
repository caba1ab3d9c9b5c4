"""The networks that are timed, and windows for them. They prove no accuracy."""

from functools import cache
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from edgelife.columns import column_names
from edgelife.dataset import Dataset, Description, Life
from edgelife.messages import SECOND_NS, Window
from edgelife_training.models import train_model
from edgelife_training.networks import recipe
from edgelife_training.settings import Settings
from tests.benchmarks import lathe
from tests.benchmarks.peers.job import window_values
from tests.benchmarks.peers.statistics import careful_numpy
from tests.support.made_up_lives import LIMIT_UM, made_up_lives, with_passes

LIFE_S = 300
_INPUTS = tuple(f"{name}_rms" for name in ("F_c", "F_f", "F_p", "Ax1", "Ay1", "Micro", "AE"))


def bigru():
    """The bundle, and the torch module that it was exported from."""
    age_s = np.arange(1.0, LIFE_S + 1)
    wear_um, measured = LIMIT_UM * age_s / LIFE_S, np.ones(LIFE_S, bool)
    lives = tuple(Life(f"edge{n}", age_s, _life(n), wear_um, measured) for n in range(4))
    dataset = Dataset(Description(columns=column_names(lathe.COLUMNS)), lives)
    return _trained("bigru", dataset, Settings(features=_INPUTS), units=32, steps=20, epochs=4)


def cablstm():
    dataset = with_passes(made_up_lives(lives=4, rows=6), channels=7, samples=2120)
    bundle, network = _trained("cablstm", dataset, Settings(), units=250, stride=20, epochs=2)
    return bundle, network, dataset


def window(machine, number, age_s, end_ns, tool="T1"):
    """One second of steady cutting. Edges begin at different states of wear, and some wear out."""
    values = _life(0)[min(number % (LIFE_S - 60) + age_s, LIFE_S - 1)]
    load = float(values[column_names(lathe.COLUMNS).index(f"{lathe.LOAD}_rms")])
    span = machine, end_ns // 1000, end_ns, end_ns - SECOND_NS
    return Window(*span, tool, 1.0, True, lathe.COLUMNS, values.tobytes(), load)


@cache
def _life(seed):
    fresh = window_values(lathe.loop()[lathe.MID_CUT_S], careful_numpy)
    noise = np.random.default_rng(seed).normal(1, 0.02, (LIFE_S, len(fresh)))
    return (fresh * np.linspace(1, 1.5, LIFE_S)[:, None] * noise).astype("<f4")


def _trained(kind, dataset, settings, **tuning):
    grid = {name: (value,) for name, value in (tuning | {"folds": 2}).items()}
    with patch.object(recipe, "_export", wraps=recipe._export) as export:
        bundle = train_model(kind, dataset, LIMIT_UM, replace(settings, grid=grid))
    return bundle, export.call_args.args[0]
