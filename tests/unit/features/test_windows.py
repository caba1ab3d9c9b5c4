"""Where windows and gaps lie in time."""

import numpy as np
import pytest
from msgspec import structs

from edgelife.messages import DeadLetter, Gap, Lost, NewEdge, Window
from edgelife_features import machine as machine_module
from tests.support.windowing import (
    MACHINE,
    age_s,
    at,
    blocks,
    context,
    in_order,
    levels,
    numbered,
    only,
    run,
    spans,
    stage_for,
    value,
    watermark,
)

FEEDING = context(0, tool="T1", feeding=True)
TWO = {"force": {}, "spindle": {}}


def force(seconds, **options):
    return blocks({"force": levels((seconds, 100))}, **options)


def spindle(values, **options):
    return blocks({"spindle": values}, 1.0, task="control", **options)


def test_overlapping_windows_each_add_one_hop_of_age():
    outputs = run([FEEDING, *force(2)], hop="250ms")
    assert spans(outputs)[2:6] == [(0, 0.75), (0, 1), (0.25, 1.25), (0.5, 1.5)]
    assert [each.cut_s for each in outputs] == [0.25] * 8
    assert [each.steady for each in outputs[:4]] == [False, False, False, True]


def test_a_hop_longer_than_the_window_still_counts_all_the_time():
    outputs = run([FEEDING, *force(5), watermark(5, final=True)], window="0.5s", hop="2s")
    assert spans(outputs) == [(0, 0.5), (2, 2.5), (4, 4.5), (4.5, 5)]
    assert age_s(outputs) == 5


def test_a_slow_channel_is_taken_by_time_and_holds_its_value():
    records = in_order(*force(2), *spindle([10, 20]))
    outputs = run(records, channels=TWO, window="250ms")
    assert [value(each, "spindle_mean") for each in outputs] == [10] * 4 + [20] * 4


def test_a_window_waits_for_a_late_channel_until_the_watermark():
    assert run(force(3), channels=TWO) == []
    outputs = run([*force(3), *spindle([10]), watermark(2.5)], channels=TWO)
    assert [each.faults for each in outputs] == [{}, {"spindle": "missing"}]
    assert np.isnan(value(outputs[1], "spindle_mean"))


def test_the_grid_goes_on_when_it_is_the_lead_that_is_late():
    records = [
        *force(1.5),
        *spindle([10, 20, 30, 40]),
        watermark(3.2),
        *force(2.5, first=1500, start_s=1.5),
    ]
    outputs = run(records, channels=TWO)
    assert spans(outputs) == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert [each.faults.get("force") for each in outputs] == [None, "missing", "missing", None]


def test_a_tool_change_splits_a_window_and_each_tool_gets_its_time():
    outputs = run(in_order(FEEDING, context(1.3, tool="T2", feeding=True), *force(3)))
    assert spans(outputs) == [(0, 1), (1, 1.3), (1.3, 2), (2, 3)]
    assert [each.steady for each in outputs] == [True, False, False, True]
    assert (age_s(outputs, "T1"), age_s(outputs, "T2")) == (1.3, 1.7)


def test_a_tool_number_that_goes_blank_has_not_changed():
    outputs = run(in_order(FEEDING, context(0.4, feeding=True, parts=7), *force(1)))
    assert [(each.tool, each.parts) for each in outputs] == [("T1", 7)]


def test_a_new_edge_keeps_its_place_among_the_windows():
    new_edge = NewEdge(MACHINE, 0, at(1.5), "e2", "control", "T1", "worn")
    outputs = run([FEEDING, new_edge, *force(2)])
    assert [type(each) for each in outputs] == [Window, Window, NewEdge, Window]
    assert spans(only(Window, outputs)) == [(0, 1), (1, 1.5), (1.5, 2)]
    assert [each.seq for each in outputs] == sorted({each.seq for each in outputs})


REPORTED = Gap(MACHINE, 0, at(4), at(1.5), "overrun", "main")


@pytest.mark.parametrize(
    "resumption",
    [
        force(2, start_s=4, first=4000),
        force(2, start_s=4, acquisition=2),
        [REPORTED, *force(2, start_s=4, acquisition=2)],
        [watermark(2), *force(2, start_s=4, first=4000)],
    ],
)
def test_lost_samples_become_one_gap_that_counts_as_cut(resumption):
    outputs = run([*force(1.5), *resumption])
    assert spans(outputs) == [(0, 1), (1, 1.5), (1.5, 4), (4, 5), (5, 6)]
    (gap,) = only(Gap, outputs)
    assert gap.cut_s == 2.5
    assert (gap.reason == "overrun") == (REPORTED in resumption)


def test_a_gap_goes_to_the_tools_in_use_unless_the_control_says_stopped():
    said = [context(0, tool="T1"), context(2, tool="T2"), context(5, tool="T2", running=False)]
    outputs = run(in_order(*said, *force(1), *force(1, start_s=9, acquisition=2)))
    assert [(gap.tool, gap.cut_s) for gap in only(Gap, outputs)] == [("T1", 1), ("T2", 3)]


def test_an_edge_ages_while_the_sensors_stay_silent():
    outputs = run([FEEDING, *force(1), *map(watermark, range(2, 10))])
    assert age_s(outputs) == 9


def test_a_control_alone_is_enough_to_age_an_edge():
    records = in_order(FEEDING, context(2.5, running=False, parts=3), *map(watermark, range(5)))
    outputs = run(records, control={"url": "http://127.0.0.1:1"})
    assert only(Window, outputs) == outputs
    assert (age_s(outputs, "T1"), outputs[-1].parts) == (2.5, 3)


def test_the_time_between_two_recordings_is_no_gap():
    ended = [FEEDING, *force(1.5), watermark(1.5, final=True)]
    outputs = run([*ended, *force(1, start_s=3600, acquisition=2)])
    assert spans(outputs) == [(0, 1), (1, 1.5), (3600, 3601)]


@pytest.mark.parametrize("ppm", [-2000, 2000])
def test_windows_follow_the_hosts_clock_when_the_sample_clock_drifts(ppm):
    drifting = [
        structs.replace(block, time_ns=at(block.first / 1000 * (1 + ppm / 1e6)))
        for block in force(100)
    ]
    outputs = run([FEEDING, *drifting])
    assert [(each.cut_s, each.steady, each.faults) for each in outputs] == [(1, True, {})] * 100
    assert spans(outputs)[-1][1] == pytest.approx(100 + ppm / 1e4, abs=0.03)


def test_a_clock_that_is_set_back_loses_no_window():
    outputs = run([FEEDING, *force(2, start_s=100), *force(2, start_s=50, first=2000)])
    assert age_s(outputs) == 4


def test_a_channel_may_move_to_another_task():
    outputs = run([*force(1), *force(1, start_s=2, task="renamed")])
    assert spans(outputs) == [(0, 1), (1, 2), (2, 3)]


def test_a_task_that_leaves_the_plant_file_is_not_waited_for():
    records = numbered([*spindle([1]), *force(2)])
    before, after = stage_for(channels=TWO), stage_for(channels={"force": {}})
    before.process(records[:11])
    after.restore(MACHINE, before.snapshot(MACHINE))
    assert spans(after.process(records)) == [(1, 2)]


def test_channels_can_speak_for_the_control():
    signals = {
        "force": levels((3, 100)),
        "T": np.repeat([4, 7], 1500),
        "cut": np.repeat([0, 5, 0], [200, 2500, 300]),
        "speed_rpm": np.full(3000, 900),
    }
    roles = {"T": {"role": "tool"}, "cut": {"role": "feeding"}, "speed_rpm": {"role": "condition"}}
    outputs = run(blocks(signals), channels={"force": {}, **roles})
    assert (age_s(outputs, "4"), age_s(outputs, "7")) == (1.3, pytest.approx(1.2))
    assert (outputs[0].conditions, len(outputs[0].values)) == ({"speed_rpm": 900}, 8)


@pytest.mark.parametrize(
    ("nonsense", "reason"),
    [
        (structs.replace(force(1)[0], machine="stranger"), "no machine 'stranger'"),
        (force(1)[3], "have already come"),
        (force(1, task="twin")[0], "share a channel"),
        (structs.replace(force(1)[0], task="other", channels=("a", "a")), "one name"),
        (blocks({"T": np.arange(1000)}, task="other", cuts=[])[0], "far too often"),
        (Gap(MACHINE, 0, at(1), at(2), "backwards"), "ends before it starts"),
        (Lost(MACHINE, 0, at(1)), "does not belong"),
    ],
)
def test_nonsense_is_set_aside_and_changes_nothing(nonsense, reason):
    stage = stage_for(channels={"force": {}, "a": {}, "T": {"role": "tool"}})
    stage.process(numbered(force(0.5)))
    before = stage.snapshot(MACHINE)
    (letter,) = stage.process([structs.replace(nonsense, seq=99)])
    assert isinstance(letter, DeadLetter)
    assert reason in letter.reason
    assert stage.snapshot(MACHINE) == before


@pytest.mark.parametrize("channels", [TWO, dict(reversed(TWO.items()))])
def test_samples_do_not_pile_up_when_no_watermark_ends_the_wait(channels, monkeypatch):
    monkeypatch.setattr(machine_module, "MAX_WAITING_BYTES", 50_000)
    stage = stage_for(channels=channels)
    records = numbered([*spindle([1]), *force(60)])
    stage.process(records)
    assert (stage.oldest_needed(MACHINE) or len(records)) > len(records) - 50


def test_the_controls_words_do_not_pile_up_without_samples():
    stage = stage_for()
    stage.process(numbered(context(n, parts=n) for n in range(10_000)))
    assert len(stage.snapshot(MACHINE)) < 256_000
