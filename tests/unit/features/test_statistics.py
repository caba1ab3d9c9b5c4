from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from edgelife_features.plain import plain_windows
from edgelife_features.statistics import FEATURES, SUMMARY, features, summarise
from tests.support.windowing import blocks, context, in_order, levels, run, value


def summaries_of(samples, cuts=()):
    edges = sorted({0, *cuts, samples.shape[1]})
    pieces = [(np.frombuffer(samples[:, a:b].tobytes(), "f4"), b - a) for a, b in pairwise(edges)]
    summaries = np.zeros(len(samples), SUMMARY)
    pieces = [(flat.reshape(-1, count), 0, count) for flat, count in pieces]
    summarise(pieces, np.arange(len(samples)), summaries)
    return summaries


def by_scipy(samples):
    x = np.asarray(samples, np.float32).astype(np.float64)
    rms = np.sqrt(np.mean(x**2))
    shape = stats.skew(x), stats.kurtosis(x, fisher=False)
    return [x.mean(), rms, x.max(), *shape, x.std(), np.ptp(x), np.abs(x).max() / rms]


@given(
    count=st.integers(8, 60_000),
    offset=st.sampled_from([0, -3, 1e3, -1e5, 1e6]),
    scale=st.sampled_from([1e-12, 1, 1e9]),
    first=st.sampled_from([0, 1e4]),
)
def test_statistics_agree_with_scipy_whatever_the_offset(count, offset, scale, first):
    samples = np.random.default_rng(count).gamma(2, size=(2, count)) + offset
    samples[:, 0] += first
    samples = (samples * scale).astype(np.float32)
    ours = features(summaries_of(samples), np.zeros(2))
    np.testing.assert_allclose(ours, [by_scipy(row) for row in samples], rtol=1e-6)


@given(st.integers(1, 5000).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n)))))
def test_no_bit_depends_on_how_the_samples_were_split(split):
    count, cuts = split
    samples = np.random.default_rng(count).normal(5, 2, (3, count)).astype(np.float32)
    assert summaries_of(samples, cuts).tobytes() == summaries_of(samples).tobytes()


def test_samples_at_the_peak_are_counted_on_both_sides():
    samples = np.random.default_rng(0).normal(0, 2, (1, 9000)).astype(np.float32).clip(-3, 3)
    assert summaries_of(samples)["at_peak"][0] == np.count_nonzero(np.abs(samples) == 3)


def test_a_constant_has_a_level_but_no_shape():
    row = dict(
        zip(
            FEATURES, features(summaries_of(np.full((1, 9), -2, "f4")), np.zeros(1))[0], strict=True
        )
    )
    assert (row["mean"], row["rms"], row["max"], row["std"]) == (-2, 2, -2, 0)
    assert np.isnan([row["skewness"], row["kurtosis"]]).all()


@pytest.mark.parametrize("hop_s", [0.1, 0.5, 1.3])
def test_plain_windows_are_the_whole_ones_of_every_rate(hop_s):
    fast, slow = levels((6.2, 3)), levels((5, 9), rate_hz=40)
    records = in_order(*blocks({"a": fast}, cuts=[7, 2500]), *blocks({"b": slow}, 40, task="slow"))
    batches = list(plain_windows(records, {"main": ["a"], "slow": ["b"]}, 0.5, hop_s))
    start_s, values = (np.concatenate(each) for each in zip(*batches, strict=True))

    np.testing.assert_allclose(start_s, np.arange(0, 5.7001, hop_s))
    for start, (a, b) in zip(start_s, values, strict=True):
        np.testing.assert_allclose(a, by_scipy(fast[round(start * 1000) :][:500]), rtol=1e-6)
        expected = by_scipy(slow[round(start * 40) :][:20]) if start < 4.51 else np.nan
        np.testing.assert_allclose(b, expected, rtol=1e-6)


def test_optional_features_measure_a_known_tone():
    tone = 3 * np.sin(2 * np.pi * 200.4 * np.arange(2000) / 2000 - 1) + 7
    asked = {"bands": [[0, 100], ["100Hz", "0.3kHz"]], "tooth_passing": True, "count_above": 8}
    said = context(0, tool="T1", conditions={"speed_rpm": 3000})
    records = [said, *blocks({"v": tone, "bare": tone}, 2000)]
    (window,) = run(records, channels={"v": asked, "bare": {}}, tools={"1": {"teeth": 4}})

    assert len(window.values) == 2 * len(FEATURES) + 4
    assert value(window, "v_band_100_300") == pytest.approx(3**2 / 2, rel=1e-3)
    assert value(window, "v_band_0_100") < 1e-3
    assert value(window, "v_tooth_passing") == pytest.approx(3, rel=1e-3)
    assert value(window, "v_counts") == pytest.approx(200, abs=1)


def test_tooth_passing_is_empty_without_a_spindle_speed():
    (window,) = run(blocks({"v": levels((1, 0))}), channels={"v": {"tooth_passing": True}})
    assert np.isnan(value(window, "v_tooth_passing"))
