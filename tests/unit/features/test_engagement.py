"""Cuts among a spindle's starts, brakes and changes of speed."""

from collections import Counter

import numpy as np
import pytest
from scipy.signal import lfilter

from edgelife.messages import SECOND_NS, Window
from edgelife_daq.simulator import simulate, truth_of
from edgelife_features.engagement import Follower
from tests.support.production import plant_of, simulated
from tests.support.windowing import (
    MACHINE,
    START_NS,
    age_s,
    blocks,
    context,
    in_order,
    only,
    run,
    seconds,
)

HZ = 200
START = (2, 0, 0), (0.5, 12, 14), (1.5, 2, 2)
BRAKE = (1.5, 2, 2), (0.5, -9, -9), (3, 0, 0)


def current(*ramps):
    """Each ramp is (seconds, from, to)."""
    level = np.concatenate([np.linspace(a, b, round(length_s * HZ)) for length_s, a, b in ramps])
    return level + 0.04 * np.random.default_rng(0).standard_normal(len(level))


def windows(signal, *said):
    records = in_order(*said, *blocks({"a": signal}, HZ))
    return only(Window, run(records, window="100ms", channels={"a": {"kind": "current"}}))


def whole_cuts(outputs):
    """Each one's length, its highest load, and when its end was told."""
    cuts, loads = [], b""
    for window in outputs:
        for piece in window.cuts:
            loads = (loads if piece.at_s else b"") + piece.load
            if piece.ended:
                highest = np.frombuffer(loads, "<f4").max()
                cuts.append((piece.at_s + piece.length_s, highest, seconds(window.time_ns)))
    return cuts


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "cut",
    [
        [(2, 5, 5)],
        [(2, 2.15, 2.15)],
        [(0.8, 6, 6), (0.5, 2.8, 2.8), (0.7, 6, 6)],
        [(1, 6, 6), (1, 3, 3)],
        [(2, 4, 5), (0.5, 2.8, 2.8), (0.4, 11, 13)],
        [(2, 6, 3.6), (0.2, 2.8, 2.8), (0.4, 11, 13)],
    ],
    ids=["steady", "faint", "interrupted", "stepped", "speeds up", "tapers and speeds up"],
)
def test_a_cut_is_one_cut_of_its_own_length_and_the_spindles_surges_are_none(cut, sign):
    outputs = windows(sign * current(*[*START, *cut, *BRAKE] * 3))
    assert [length_s for length_s, _, _ in whole_cuts(outputs)] == pytest.approx([2] * 3, abs=0.1)
    assert age_s(outputs) == pytest.approx(6, rel=0.03)


@pytest.mark.parametrize(
    ("before", "after"),
    [((2, 5, 5), (2, 2, 2)), ((2, 2.4, 2.4), (2, 2, 2)), ((2, 4, 4.8), (2, 2.8, 3.4))],
    ids=["plain", "faint", "constant surface speed"],
)
@pytest.mark.parametrize("spike_s", [0, 0.15])
def test_a_break_ends_the_cut_at_once_and_its_spike_stays_part_of_it(before, after, spike_s):
    spike = 2 + 2.5 * (before[2] - 2)
    outputs = windows(current(*START, before, (spike_s, spike, spike), after))
    ((length_s, highest, told_s),) = whole_cuts(outputs)
    assert length_s == pytest.approx(2 + spike_s, abs=0.06)
    assert highest == pytest.approx((spike if spike_s else before[2]) - 2, rel=0.15)
    assert told_s - (6 + spike_s) <= 0.35


def test_a_short_heavy_cut_whose_spike_is_as_high_as_a_start_is_no_surge():
    outputs = windows(current(*START, (0.4, 8, 8), (0.15, 15, 15), *BRAKE))
    assert age_s(outputs) == pytest.approx(0.55, abs=0.05)


def test_under_a_flag_the_age_is_the_contact_unless_the_load_shows_none():
    passes = [(1, 2, 2), (0.5, 2, 2), (1, 5, 5), (0.5, 2, 2)] * 2 + [(4, 2, 2)]
    said = [context(time_s, feeding=time_s % 3 == 1) for time_s in (0, 1, 3, 4, 6, 7, 9)]
    outputs = windows(current(*passes), *said)
    assert [length_s for length_s, _, _ in whole_cuts(outputs)] == pytest.approx([2, 2, 2])
    assert age_s(outputs[30:62]) == pytest.approx(1, abs=0.02)
    assert age_s(outputs[62:]) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("reports", [["tool"], ["tool", "feeding"]], ids=["no flag", "flag"])
def test_each_operation_of_a_program_is_found_once_in_every_part(reports):
    cuts = [
        {"tool": "T1", "length": "4s", "load": 1.2, "shape": "stepped"},
        {
            "tool": "T1",
            "length": "2s",
            "load": 0.5,
            "shape": "tapered",
            "rpm": 900,
            "end_rpm": 1800,
        },
        {"tool": "T5", "length": "3s", "load": 0.6, "shape": "pecking", "air": "2s"},
    ]
    settings = simulated(jobs=[{"cuts": cuts}], parts=16, reports=reports)
    machine = plant_of(settings, MACHINE).machines[MACHINE]
    outputs = only(Window, run(list(simulate(MACHINE, machine, START_NS)), **settings))
    truth = truth_of(MACHINE, machine, START_NS).cuts

    found = Counter(each.tool for each in outputs for piece in each.cuts if not piece.at_s)
    assert found == Counter(cut.tool for cut in truth)
    for tool in found:
        contact_ns = sum(cut.end_ns - cut.start_ns for cut in truth if cut.tool == tool)
        assert age_s(outputs, tool) == pytest.approx(contact_ns / SECOND_NS, rel=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_any_signal_has_each_slice_decided_once_and_in_bounded_time(seed):
    rng = np.random.default_rng(seed)
    follower, fed = Follower.unknown(is_force=seed % 4 == 0, is_motor=seed % 2 == 1), 0
    follower.starts_in_cut = seed % 3 == 0
    for _ in range(300):
        follower.track.lag.tails.lag_s = 0.2 * (seed % 5 < 2)
        count, noise = rng.integers(1, 40), rng.choice([0, 0.05, 0.5])
        levels = rng.choice([0, 2, 2, 2.1, 3, 6, 14, -9, np.nan], 2)
        means = np.linspace(levels[0], levels[int(rng.random() < 0.3)], count)
        moments = [[mean, noise] for mean in rng.normal(means, noise / 3).tolist()]
        follower.follow(moments, [[int(rng.choice([0, 0, 0, 1, 2, 3])), 0, 0, 0]] * count, 0.05)
        if rng.random() < 0.2:
            follower.conclude()
        fed += count

        track, held = follower.track, len(follower.held_loads)
        assert len(track.loads) == len(track.shares) == fed - held
        assert held * 0.05 < 35
        if rng.random() < 0.05:
            assert all(0 <= share <= 1 for share in track.shares)
            follower.interrupt()
            fed = 0


def lagging(*ramps, lag_s):
    """The current of a drive that closes on its load with this time constant."""
    level = np.concatenate([np.linspace(a, b, round(length_s * HZ)) for length_s, a, b in ramps])
    kept = np.exp(-1 / HZ / lag_s)
    level = level[0] + lfilter([1 - kept], [1, -kept], level - level[0])
    return level + 0.01 * np.random.default_rng(0).standard_normal(len(level))


def lengths_s(outputs):
    return [length_s for length_s, _, _ in whole_cuts(outputs)]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("lag_s", [0.02, 0.1, 0.25])
def test_a_slow_drives_tail_is_no_cut_and_joins_no_two_cuts(lag_s, sign):
    part = *START, (0.4, 6, 6), (0.41, 2, 2), (1, 5, 5), *BRAKE
    outputs = windows(sign * lagging(*part * 10, lag_s=lag_s))
    part_s = sum(length_s for length_s, _, _ in part)
    learned = outputs[round(50 * part_s) :]
    assert lengths_s(learned) == pytest.approx([0.4, 1] * 5, abs=0.05)
    assert age_s(learned) == pytest.approx(7, rel=0.03)


@pytest.mark.parametrize("lag_s", [1e-3, 0.1])
def test_a_ramped_exit_is_contact_whether_or_not_the_drive_lags(lag_s):
    part = (2.01, 2, 2), (0.3, 2, 6), (1, 6, 6), (0.3, 6, 2)
    outputs = windows(lagging(*part * 12, (2, 2, 2), lag_s=lag_s))
    assert lengths_s(outputs)[-6:] == pytest.approx([1.6] * 6, abs=0.06)


def test_a_load_that_dies_away_but_comes_at_once_is_no_lag():
    dying = 2 + 4 * np.exp(-np.arange(HZ) / HZ / 0.15)
    part = np.concatenate([np.full(2 * HZ + 3, 2), np.full(HZ, 6), dying])
    outputs = windows(np.tile(part, 12) + current((len(part) * 12 / HZ, 0, 0)) / 4)
    assert lengths_s(outputs) == pytest.approx([1.5] * 12, abs=0.1)


def test_a_smooth_current_that_stands_still_now_and_then_is_no_slow_reading():
    part = (2, 2, 2), (1, 5, 5), (1, 5.02, 5.02)
    level = np.concatenate([np.full(round(length_s * HZ), a) for length_s, a, _ in part * 6])
    smooth = 2 + lfilter([0.025], [1, -0.975], level - 2)
    outputs = windows((smooth / 0.02).round() * 0.02)
    assert {piece.refresh_s for each in outputs for piece in each.cuts} == {0}


@pytest.mark.parametrize("mains_hz", [50.03, 60, 37])
def test_an_alternating_currents_start_is_no_cut_and_a_light_cut_shows(mains_hz):
    size = current(*[*START, (2, 5, 5), (1, 2, 2), (1, 2.6, 2.6), (1.5, 2, 2), (0.5, 9, 9)] * 3)
    outputs = windows(size * np.sin(2 * np.pi * mains_hz * np.arange(len(size)) / HZ))
    assert lengths_s(outputs) == pytest.approx([2, 1] * 3, abs=0.1)


@pytest.mark.parametrize("run_up_s", [0, 1])
def test_a_vibration_that_begins_with_the_spindle_is_no_cut_once_it_has_been_seen(run_up_s):
    up, down = (run_up_s, 0.03, 0.2), (run_up_s, 0.2, 0.03)
    part = (3, 0.03, 0.03), up, (1.5, 0.2, 0.2), (2, 1, 1), (1, 0.2, 0.2), down
    size = np.concatenate(
        [np.linspace(a, b, round(length_s * 1000)) for length_s, a, b in part * 6]
    )
    shaking = size * np.random.default_rng(0).standard_normal(len(size))
    outputs = only(Window, run(blocks({"a": shaking}), channels={"a": {"kind": "vibration"}}))
    assert lengths_s(outputs)[1:] == pytest.approx([2] * 5, abs=0.2)


@pytest.mark.parametrize("idle", [1.2, 2.8])
def test_a_moderate_change_of_speed_soon_after_a_tool_change_is_no_cut(idle):
    signal = current(*START, (2, 5, 5), (1.8, 2, 2), (0.5, 6, 6.5), (3, idle, idle))
    outputs = windows(signal, context(0, tool="T1"), context(7, tool="T2"))
    assert (age_s(outputs, "T1"), age_s(outputs, "T2")) == pytest.approx((2, 0), abs=0.05)


def test_a_break_early_under_constant_surface_speed_is_told_before_the_speed_is_reset():
    outputs = windows(current(*START, (0.6, 4, 4.3), (2.5, 2.4, 3.65), (1, 3.65, 3.65)))
    ((length_s, _, told_s),) = whole_cuts(outputs)
    assert length_s == pytest.approx(0.6, abs=0.06)
    assert told_s - 4.6 < 0.8


def test_a_spike_that_ends_a_short_cut_is_no_surge_though_idle_has_climbed():
    outputs = windows(current(*START, (0.4, 4, 5), (0.15, 9, 9), (4, 2.6, 2.6)))
    assert age_s(outputs) == pytest.approx(0.55, abs=0.06)


def test_under_a_flag_a_spike_after_a_lighter_stretch_is_no_surge():
    cut = (0.8, 6, 6), (0.4, 3, 3), (0.6, 6, 6), (0.15, 13, 13), (1.5, 2, 2)
    said = context(0, feeding=False), context(4, feeding=True), context(7, feeding=False)
    outputs = windows(current(*START, *cut), *said)
    assert not any(piece.surged for each in outputs for piece in each.cuts)
    assert whole_cuts(outputs)[0][1] == pytest.approx(11, rel=0.05)


@pytest.mark.parametrize("cut", [(2, 5, 5), (2, 7, 9)], ids=["plain", "as high as a surge"])
def test_a_cut_that_is_still_in_doubt_as_the_tool_is_changed_ends_and_counts(cut):
    signal = current(*START, cut, (2, 3.2, 3.2))
    records = context(0, tool="T1"), context(7.5, tool="T2"), *blocks({"a": signal}, HZ)
    outputs = only(Window, run(records, channels={"a": {"kind": "current"}}))
    assert lengths_s(outputs) == pytest.approx([2], abs=0.06)
    assert age_s(outputs, "T1") == pytest.approx(2, abs=0.06)


def test_a_noisy_vibration_gives_every_cut_the_same_length():
    size = np.tile(np.repeat([0.2, 0.8], [1510, 1000]), 40)
    shaking = size * np.random.default_rng(0).standard_normal(len(size))
    outputs = only(Window, run(blocks({"a": shaking}, 500), channels={"a": {"kind": "vibration"}}))
    assert lengths_s(outputs) == pytest.approx([2] * 39, abs=0.15)
