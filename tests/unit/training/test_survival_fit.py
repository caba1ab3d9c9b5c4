"""The survival fit against SciPy's, on 14 broken end mills (Piecuch and Żabiński, 2025)."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from edgelife.dataset import Dataset, Description, Life
from edgelife_training.models import train_model


def unmeasured_life(name, cycles, failed):
    age_s, nothing = np.arange(1.0, cycles + 1), np.full(cycles, np.nan)
    values = np.empty((cycles, 0), np.float32)
    return Life(name, age_s, values, nothing, np.zeros(cycles, bool), failed)


@pytest.mark.parametrize("stop", [np.inf, 100], ids=["whole", "censored_at_100"])
def test_the_survival_fit_matches_an_independent_one(real_data, stop):
    table = pl.read_csv(real_data / "lives/end_mill_lives.csv", separator=";", infer_schema=False)
    cycles = table.group_by("ToolIndex").len()["len"].sort().to_numpy()
    lasted, censored = np.minimum(cycles, stop).astype(int), cycles > stop
    assert (len(cycles), censored.any()) == (14, stop == 100)
    lives = map(unmeasured_life, map(str, range(14)), lasted, ~censored)

    prior = train_model("clock", Dataset(Description(columns=()), tuple(lives)), 300).manifest.prior

    log_sd, _, median = stats.lognorm.fit(
        stats.CensoredData.right_censored(lasted, censored), floc=0
    )
    # SciPy gives the likeliest spread. Ours averages over the spreads, and so is a little wider.
    assert prior.median_life_s == pytest.approx(median, rel=0.05)
    assert prior.log_life_sd == pytest.approx(log_sd, rel=0.05)
