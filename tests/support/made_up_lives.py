"""Lives whose first column follows wear and whose others are noise. They prove no accuracy."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from edgelife.dataset import Dataset, Description, Life
from edgelife.messages import PassShape

LIMIT_UM = 250.0


def made_up_lives(lives=8, rows=60, columns=6, seed=0, feeds=None):
    """Lives of about 100 s and `rows` rows, to just past the limit.

    With `feeds`, a last column holds each life's feed, and life is inversely proportional to it.
    """
    random = np.random.default_rng(seed)
    made = []
    for number in range(lives):
        feed = feeds[number % len(feeds)] if feeds else 1.0
        life_s = 100 * random.lognormal(0, 0.1 if feeds else 0.35) / feed
        age_s = np.linspace(0, 1.02 * life_s, max(2, round(rows * life_s / 100)) + 1)[1:]
        share = age_s / life_s
        wear_um = LIMIT_UM * (0.5 * np.sqrt(share) + 0.5 * share**3)
        values = random.normal(100, 2, (len(age_s), columns))
        values[:, 0] += 60 * wear_um / LIMIT_UM
        if feeds:
            values[:, -1] = feed
        measured = np.ones(len(age_s), bool)
        made.append(Life(f"edge{number}", age_s, values.astype(np.float32), wear_um, measured))
    names = [f"sensor{column}_rms" for column in range(columns)]
    if feeds:
        names[-1] = "feed"
    about = Description(columns=tuple(names), conditions=("feed",) if feeds else ())
    return Dataset(about, tuple(made))


def with_passes(dataset, channels=2, samples=200):
    """Each row becomes a pass of noise, whose level follows the wear."""
    random = np.random.default_rng(0)

    def add(life):
        noise = random.normal(0, 0.2, (len(life.age_s), channels, samples))
        waveforms = (noise + life.wear_um[:, None, None] / LIMIT_UM).astype(np.float32)
        return replace(life, waveforms=waveforms, pass_rows=np.arange(len(life.age_s)))

    shape = PassShape(tuple(f"sensor{number}" for number in range(channels)), samples)
    return Dataset(structs.replace(dataset.about, pass_shape=shape), each_life(dataset, add).lives)


def each_life(dataset, change):
    return dataset.with_lives(map(change, dataset.lives))


def stopped_at(life, age_s):
    kept = life.age_s <= age_s
    arrays = ("age_s", "values", "wear_um", "measured")
    return replace(life, **{name: getattr(life, name)[kept] for name in arrays})


def measured_at(life, rows):
    """Its wear is known only at `rows`."""
    measured = np.zeros_like(life.measured)
    measured[rows] = True
    return replace(life, wear_um=np.where(measured, life.wear_um, np.nan), measured=measured)


def only_flagged(life):
    """It says whether it failed, and nothing of wear."""
    return replace(measured_at(life, []), failed=life.end_s(LIMIT_UM) is not None)
