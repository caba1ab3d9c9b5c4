"""The spindle's own load under constant surface speed, which stock does not move."""

import numpy as np
import pytest

from edgelife_inference.signatures.spindle_share import SpindleShare

ALONG = (np.arange(30) + 0.5) / 30


@pytest.mark.parametrize("cut", [2 + 0 * ALONG, 3 - 2 * ALONG], ids=["steady", "falling"])
@pytest.mark.parametrize("spindle", [0.0, 0.4, 1.0])
def test_the_spindles_load_is_found(cut, spindle):
    rng, share = np.random.default_rng(0), SpindleShare()
    for _ in range(60):
        curve = cut * rng.normal(1, 0.05) + 2 * spindle * ALONG
        share.learn(curve * rng.normal(1, 0.01, len(ALONG)), faintest=0.05)
    assert share.load == pytest.approx(spindle, abs=0.1)


def test_a_rising_taper_is_not_taken_for_it():
    rng, share = np.random.default_rng(0), SpindleShare()
    for _ in range(200):
        share.learn((1 + 2 * ALONG) * rng.normal(1, 0.05) + rng.normal(0, 0.03, 30), faintest=0.05)
        assert share.load == 0
