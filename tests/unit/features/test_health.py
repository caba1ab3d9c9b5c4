import numpy as np
import pytest

from edgelife.messages import Pass
from tests.support.windowing import blocks, context, levels, only, picture, run, value

STEPS = (2, 0), (10, 100), (2, 0)
LATE = slice(9000, None)


def with_sensor(signal, **settings):
    signals = {"load": levels(*STEPS), "b": signal}
    passes = {"channels": ["load", "b"]}
    return run(blocks(signals), channels={"load": {}, "b": settings}, load="load", passes=passes)


def faults(outputs):
    return [each.faults.get("b") for each in outputs if not isinstance(each, Pass)]


@pytest.mark.parametrize(
    ("where", "what", "fault"),
    [
        (9500, np.nan, "non_finite"),
        (9000, -np.inf, "non_finite"),
        (9500, 1e30, "absurd"),
        (9500, 1e6, "absurd"),
        (LATE, 0.0, "dead"),
        (LATE, 500.5, "dead"),
        (LATE, levels((5, 0), noise=0.01), "dead"),
    ],
)
def test_a_faulty_channel_is_named_and_blanked(where, what, fault):
    signal = levels(*STEPS, seed=1)
    signal[where] = what
    outputs = with_sensor(signal)
    assert faults(outputs)[:10] == [None] * 9 + [fault]
    assert outputs[9].steady
    assert np.isnan(outputs[9].values).tolist() == [False] * 8 + [True] * 8
    (cut,) = only(Pass, outputs)
    assert cut.faults == {"b": fault}
    assert np.isnan(cut.waveform).all(axis=1).tolist() == [False, True]


def test_last_bit_noise_is_dead_from_the_first_steady_cut_on():
    assert faults(with_sensor(levels((14, 30)).round() * 0.0006)) == [None] * 3 + ["dead"] * 11


@pytest.mark.parametrize("rail", [102, 97])
def test_clipping_is_flagged_but_keeps_its_values(rail):
    outputs = with_sensor(levels(*STEPS, seed=1).clip(None, rail))
    assert faults(outputs) == [None] * 2 + ["clipped"] * 10 + [None] * 2
    assert value(outputs[5], "b_max") == rail


def test_a_declared_range_catches_a_single_sample():
    signal = levels(*STEPS, seed=1)
    signal[[3500, 4500]] = 200, 900
    assert faults(with_sensor(signal, range=[-200, 200]))[2:6] == [None, "clipped", "absurd", None]


@pytest.mark.parametrize(
    "signal",
    [
        325 * np.sin(np.arange(14_000) * np.pi / 10),
        levels(*STEPS).clip(0),
        levels(*STEPS).round() * 0.3,
        np.repeat([4, 5, 30, 31, 31, 31, 5], 2000) + (np.arange(14_000) == 9),
    ],
    ids=["pure tone", "one-sided", "coarse", "a control's whole numbers"],
)
def test_an_unusual_but_sound_signal_is_left_alone(signal):
    assert set(faults(with_sensor(signal))) == {None}


def test_time_counts_while_the_load_is_dead_unless_the_control_says_stopped():
    signal = np.concatenate([levels((2, 0)), np.zeros(4000)])
    outputs = run([context(4, running=False), *blocks({"a": signal})])
    assert picture(outputs) == "..cc.."
    assert (outputs[2].load, outputs[2].faults) == (None, {"a": "dead"})


def test_a_current_with_no_noise_that_settles_after_a_start_is_not_dead():
    time_s = np.arange(1400) / 100
    start = np.interp(time_s, [4, 5.7], [0, 24]) * np.exp(-(time_s - 5.7).clip(0) / 0.2)
    signal = ((start + 0.35 * (time_s > 4)) / 0.0027).round() * 0.0027
    assert [each.faults for each in run(blocks({"a": signal}, 100))] == [{}] * 14
