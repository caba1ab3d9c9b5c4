"""The networks that are timed, and windows for them. They prove no accuracy."""

from functools import cache
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from edgelife.bundle import save_bundle
from edgelife.columns import column_names
from edgelife.dataset import Dataset, Description, Life
from edgelife.messages import SECOND_NS, Window
from edgelife_features.stage import FeaturesStage
from edgelife_training.models import train_model
from edgelife_training.settings import Settings
from tests.benchmarks import lathe
from tests.benchmarks.peers.job import window_values
from tests.benchmarks.peers.statistics import careful_numpy
from tests.support.made_up_lives import LIMIT_UM, made_up_lives, with_passes
from tests.support.production import MACHINE, START_NS, plant_of

LIFE_S = 300
_INPUTS = tuple(f"{name}_rms" for name in ("F_c", "F_f", "F_p", "Ax1", "Ay1", "Micro", "AE"))


def bigru():
    """The bundle, and the torch module that it was exported from."""
    age_s = np.arange(1.0, LIFE_S + 1)
    wear_um, measured = LIMIT_UM * age_s / LIFE_S, np.ones(LIFE_S, bool)
    lives = tuple(Life(f"edge{n}", age_s, _life(n), wear_um, measured) for n in range(4))
    dataset = Dataset(Description(columns=column_names(lathe.COLUMNS)), lives)
    return _trained("bigru", dataset, Settings(features=_INPUTS), units=32, steps=20, epochs=4)


def saved_bigru(bench):
    """The benchmarks of one run share it, since exporting is slow."""
    if not (file := bench.folder.with_name("bigru.bundle")).exists():
        save_bundle(bigru()[0], file)
    return file


def cablstm():
    dataset = with_passes(made_up_lives(lives=4, rows=6), channels=7, samples=2120)
    bundle, network = _trained("cablstm", dataset, Settings(), units=250, stride=20, epochs=2)
    return bundle, network, dataset


def window(machine, ahead_s, second, end_ns, worn):
    """A second of the lathe's work, with its cuts, on a machine so far ahead in its part.

    The features are those of an edge that wears, and `worn` chooses where in its life it began.
    """
    parts, place = divmod(second + ahead_s, lathe.LOOP_S)
    usual = _part()[place]
    head = {"machine": machine, "seq": second + 1, "time_ns": end_ns}
    cuts = tuple(replace(cut, parts=cut.parts + parts) for cut in usual.cuts)
    values = _life(0)[min(worn % (LIFE_S - 100) + second, LIFE_S - 1)]
    data = values.tobytes() if usual.steady else usual.data
    start_ns, parts = end_ns - SECOND_NS, usual.parts + parts
    return replace(usual, **head, start_ns=start_ns, data=data, parts=parts, cuts=cuts)


@cache
def _part():
    """The windows that the features stage makes of one part, after the first."""
    signals = lathe.signals(MACHINE, START_NS, range(2 * lathe.LOOP_S + 1))
    stage = FeaturesStage(plant_of(lathe.SETTINGS))
    made = stage.process([replace(each, seq=seq) for seq, each in enumerate(signals, 1)])
    return [each for each in made if isinstance(each, Window)][lathe.LOOP_S : 2 * lathe.LOOP_S]


@cache
def _life(seed):
    fresh = window_values(lathe.loop()[lathe.MID_CUT_S], careful_numpy)
    noise = np.random.default_rng(seed).normal(1, 0.02, (LIFE_S, len(fresh)))
    return (fresh * np.linspace(1, 1.5, LIFE_S)[:, None] * noise).astype("<f4")


def _trained(kind, dataset, settings, **tuning):
    from edgelife_training.networks import recipe  # torch is slow to import

    grid = {name: (value,) for name, value in (tuning | {"folds": 2}).items()}
    with patch.object(recipe, "export", wraps=recipe.export) as export:
        bundle = train_model(kind, dataset, LIMIT_UM, replace(settings, grid=grid))
    return bundle, export.call_args.args[0]
