import numpy as np
import pytest

from edgelife.messages import SECOND_NS
from edgelife_daq.ni.clock import SampleClock


def errors_ms(drift_ppm, lateness_s, block_s):
    """How far each block's stamp is from the host's time when its first sample was taken."""
    clock, errors = SampleClock(0, 50_000), []
    taken_ns = np.arange(1, len(lateness_s) + 1) * block_s * SECOND_NS * (1 + drift_ppm / 1e6)
    for true_ns, late_s in zip(taken_ns.tolist(), lateness_s.tolist(), strict=True):
        clock.advance(round(block_s * 50_000), round(true_ns + late_s * SECOND_NS))
        errors.append(clock.next_ns - true_ns)
    return np.abs(errors) / 1e6


@pytest.mark.parametrize("drift_ppm", [-100, 100])
def test_a_crystal_that_drifts_26_seconds_in_three_days_stays_within_20_ms(drift_ppm):
    lateness_s = 0.002 + np.random.default_rng(0).exponential(0.01, 3 * 86_400)
    assert errors_ms(drift_ppm, lateness_s, block_s=1).max() < 20


def test_a_backlog_of_seconds_barely_moves_the_clock():
    lateness_s = np.concatenate([np.zeros(100), np.linspace(9, 0, 100), np.zeros(100)])
    errors = errors_ms(0, lateness_s, block_s=0.1)
    assert errors.max() < 3
    assert errors[-1] < 0.01
