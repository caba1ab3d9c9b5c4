"""Part programs under default settings: real cutters, a real lathe's part, and trained models.

The face mill's currents are from yylixianji/current-based-tool-wear-detection-with-FSL-and-TL on
GitHub, and the Fanuc log is Tim von Hahn's.
"""

import json
import os
from contextlib import closing
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.io import loadmat

from edgelife.messages import SECOND_NS
from edgelife.plant import Plant
from edgelife_daq.recordings import open_recording
from edgelife_daq.recordings.blocks import recording_records
from edgelife_history.export import export_lives
from edgelife_history.store import History
from edgelife_training.evaluation import evaluate, hold_out
from edgelife_training.settings import Settings
from tests.support.command_line import edgelife
from tests.support.production import MACHINE, START_NS, run_records, run_simulated, simulated

FACE_MILL = {"load": "spindle_current", "tools": {"T1": {"life": "1h"}}}
FACE_MILL_HZ = 500
LAYER_S = 52

PARTS, PART_S, FANUC_HZ = 30, 177, 1000
MAIN, SUB = "Current_MainSpindle", "Current_SubSpindle"
# Read off a plot of the log. The other tools' cuts do not show in either current.
PLAINLY_CUTTING = {"54", "32", "36", "5", "15", "11", "17"}
PARTING_S, PARTING_IDLE = (22.2, 33.9), 720
TOOL_5_AIR_S, TOOL_5_BREAKS_S, TOOL_5_CUT_S = (72.6, 73.4), 74.2, (73.4, 75.2)


def face_milling(real_data, *names):
    folder = real_data / "face_milling"
    return pl.concat(
        pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None) for name in names
    )


def replayed(folder, table, settings, rate_hz):
    table.write_parquet(folder / "cut.parquet")
    recording = open_recording(folder / "cut.parquet", rate_hz)
    return run_records(settings, recording_records(recording, MACHINE, START_NS))


def seconds_in(record):
    return (record.time_ns - START_NS) / SECOND_NS


def test_a_healthy_cutter_raises_nothing(real_data, tmp_path):
    plant = tmp_path / "plant.yaml"
    plant.write_text(json.dumps({"machines": {"mill": FACE_MILL}}))
    recording, where = real_data / "face_milling/healthy.csv.gz", ("--plant", plant)
    replay = edgelife(
        "replay", recording, "--rate", FACE_MILL_HZ, *where, "--machine", "mill", "--json"
    )
    status = json.loads(edgelife("status", plant, "--json").stdout)

    assert ".raised" not in replay.stdout
    assert status["alarms"] == []
    (estimate,) = status["estimates"]
    assert 150 < estimate["age_s"] < 260, "five layers of three heavy passes and a light one"


def test_a_cutter_that_has_lost_three_edges_is_caught_in_its_first_layer(real_data, tmp_path):
    healthy_s = len(face_milling(real_data, "healthy")) / FACE_MILL_HZ
    both = face_milling(real_data, "healthy", "three_edges")
    first, *later = replayed(tmp_path, both, FACE_MILL, FACE_MILL_HZ).raised()
    assert (first.kind, later) == ("breakage", [])
    assert 0 < seconds_in(first) - healthy_s < LAYER_S


@pytest.mark.parametrize("damaged", ["one_edge", "two_edges"])
def test_slighter_damage_is_never_taken_for_something_else(real_data, tmp_path, damaged):
    """These two barely differ from the healthy cutter, and may pass unnoticed."""
    run = replayed(tmp_path, face_milling(real_data, "healthy", damaged), FACE_MILL, FACE_MILL_HZ)
    print(damaged, [each.message for each in run.raised()])
    assert run.raised() == run.raised("breakage")
    assert len({each.edge.id for each in run.predictions}) == 1


def fanuc_parts(real_data):
    """The one logged part over and over, as (parts, samples), with 3% of scatter between parts."""
    log = loadmat(real_data / "recordings/Data_KS-NPC-6FF_0.mat")
    names = MAIN, SUB, "TOOL_Number", "CUT_Signal"
    parts = {name: np.tile(log[name].ravel().astype("f4"), (PARTS, 1)) for name in names}
    stock = np.random.default_rng(11).normal(1, 0.03, (PARTS, 1))
    parts[MAIN] *= stock
    parts[SUB] *= stock
    return parts


def run_fanuc(folder, parts, with_flag):
    channels = {
        MAIN: {"kind": "current"},
        SUB: {"kind": "current"},
        "TOOL_Number": {"role": "tool"},
    }
    if with_flag:
        channels["CUT_Signal"] = {"role": "feeding"}
    table = pl.DataFrame({name: parts[name].ravel() for name in channels})
    return replayed(folder, table, {"channels": channels}, FANUC_HZ)


def samples(start_s, end_s):
    return slice(round(start_s * FANUC_HZ), round(end_s * FANUC_HZ))


with_and_without_flag = pytest.mark.parametrize("with_flag", [True, False], ids=["flag", "no flag"])


@with_and_without_flag
def test_a_real_part_repeated_raises_nothing_and_ages_its_tools(real_data, tmp_path, with_flag):
    parts = fanuc_parts(real_data)
    run = run_fanuc(tmp_path, parts, with_flag)
    feeding = {f"{tool:g}" for tool in parts["TOOL_Number"][0][parts["CUT_Signal"][0] > 0]}

    assert [each.message for each in run.raised()] == []
    assert not [each for each in run.events if each.kind == "new_edge"]
    cutting = feeding if with_flag else PLAINLY_CUTTING
    assert [tool for tool in cutting if run.cut_s(tool) < 0.3 * PARTS] == []


@with_and_without_flag
def test_wear_and_a_break_are_each_laid_on_the_right_tool(real_data, tmp_path, with_flag):
    parts, broken_part = fanuc_parts(real_data), 24
    parting = parts[SUB][:, samples(*PARTING_S)]
    parting += 0.6 * np.linspace(0, 1, PARTS)[:, None] ** 2 * np.maximum(parting - PARTING_IDLE, 0)
    for part in range(broken_part, PARTS):
        start_s = TOOL_5_BREAKS_S if part == broken_part else TOOL_5_CUT_S[0]
        gone = parts[MAIN][part, samples(start_s, TOOL_5_CUT_S[1])]
        gone[:] = np.resize(parts[MAIN][part, samples(*TOOL_5_AIR_S)], len(gone))
    run = run_fanuc(tmp_path, parts, with_flag)

    raised = {(each.kind, each.tool) for each in run.raised()}
    assert raised - {("change_soon", "54")} == {("change_now", "54"), ("breakage", "5")}
    assert 0 < seconds_in(run.raised("breakage")[0]) - broken_part * PART_S - TOOL_5_BREAKS_S < 2
    assert seconds_in(run.raised("change_now")[0]) > PARTS / 2 * PART_S


REPORTS = {"no flag": ["tool"], "flag": ["tool", "running", "feeding"]}
IN_FULL = bool(os.environ.get("EDGELIFE_FULL_PRODUCTION"))
PROGRAMS = range(600, 608 if IN_FULL else 602)
"""Seeds of made-up programs. None was looked at while the detection was being written."""
# The bounds below guard the figures in docs/signatures.md against getting worse.
by_report = pytest.mark.parametrize("report", REPORTS)


@cache
def shop_runs(report, parts, incident=(), declared=1.0):
    """Each program's run: four tools, 5% scatter between parts, and edges that last 60 of them."""
    incidents = [
        {"kind": kind, "part": 12 * place, "every": 12 * len(incident)}
        | ({"rise": 0.3} if kind == "chip" else {})
        for place, kind in enumerate(incident, 1)
    ]
    source = {"parts": parts, "life_parts": 60, "incidents": incidents, "declared": declared}
    source |= {"reports": REPORTS[report], "jobs": [{"longest": "8s"}], "block": "5s"}
    tools = {"tools": {f"T{number}": {"life_parts": 200} for number in (1, 2, 3, 4)}}
    return [run_simulated(simulated(tools, seed=seed, **source)) for seed in PROGRAMS]


def part_ns(run):
    return (run.windows[-1].time_ns - START_NS) / len(run.truth.parts)


def inferred(run):
    return {
        s.edge.id: s.edge for p in run.predictions for s in p.stories if s.edge.origin == "signals"
    }


def share_caught(runs, within_ns):
    caught = [
        any(
            alarm.tool == incident.tool and 0 < alarm.time_ns - incident.time_ns <= within_ns(run)
            for alarm in run.raised("breakage")
        )
        for run in runs
        for incident in run.truth.incidents
        if incident.time_ns < run.windows[-1].time_ns - 3 * part_ns(run)
    ]
    print(f"caught {sum(caught)} of {len(caught)}")
    return np.mean(caught)


def test_ages_with_no_flag_follow_the_time_in_contact():
    errors = np.array(
        [
            run.cut_s(tool) * SECOND_NS / contact_ns - 1
            for run in shop_runs("no flag", 130)
            for tool in ("T1", "T2", "T3", "T4")
            if (contact_ns := sum(c.end_ns - c.start_ns for c in run.truth.cuts if c.tool == tool))
        ]
    )
    print(f"{np.sum(abs(errors) <= 0.05)} of {len(errors)} within 5%:", np.sort(errors).round(2))
    assert np.median(abs(errors)) <= 0.05


@by_report
def test_sound_edges_raise_no_false_alarm(report):
    runs = shop_runs(report, 130)
    false = [
        e.message for run in runs for e in run.raised("breakage", "edge_changed", "sensor_fault")
    ]
    print(f"{len(false)} in {130 * len(runs)} parts", false)
    assert len(false) <= 130 * len(runs) / 1000
    assert not any(map(inferred, runs))


@by_report
def test_a_breakage_is_caught_within_two_seconds(report):
    runs = shop_runs(report, 100, ("breakage", "spike_breakage"))
    assert share_caught(runs, lambda _: 2 * SECOND_NS) >= 0.75


@by_report
def test_a_chip_is_caught_within_two_parts(report):
    assert share_caught(shop_runs(report, 100, ("chip",)), lambda run: 2 * part_ns(run)) >= 0.75


@by_report
def test_changes_that_no_one_entered_are_found_and_none_is_made_up(report):
    found, wrong = [], []
    for run in shop_runs(report, 85, declared=0.0):
        edges, slack_ns = inferred(run).values(), 1.5 * part_ns(run)
        lives = [life for life in run.truth.lives if life.start_ns > START_NS + slack_ns]
        wrong += [
            edge
            for edge in edges
            if not any(
                e.edge.tool == edge.tool and abs(e.start_ns - edge.started_ns) < slack_ns
                for e in lives
            )
        ]
        for life in lives:
            if life.start_ns < run.windows[-1].time_ns - 8 * part_ns(run):
                news = [
                    e for e in run.events if e.tool == life.edge.tool and e.time_ns > life.start_ns
                ]
                found.append({e.kind for e in news} & {"new_edge", "edge_changed"})
    started = sum("new_edge" in each for each in found)
    print(
        f"{sum(map(bool, found))} of {len(found)} found, {started} inferred, {len(wrong)} wrongly"
    )
    assert np.mean([bool(each) for each in found]) >= 0.75
    assert wrong == []


@by_report
def test_the_load_calls_for_a_change_that_the_count_would_miss(report):
    used = np.array(
        [
            next((life.used(e.time_ns) for e in run.raised("change_now") if is_during(e, life)), 9)
            for run in shop_runs(report, 130)
            for life in run.truth.lives
            if life.reason == "worn"
        ]
    )
    in_time = (used >= 0.75) & (used <= 1)
    print(
        f"{in_time.sum()} of {len(used)} in time, {np.sum(used < 0.75)} early:",
        np.sort(used).round(2),
    )
    assert used.min() > 0.4
    assert in_time.mean() >= 0.4


def is_during(event, life):
    return event.tool == life.edge.tool and life.start_ns < event.time_ns <= life.end_ns


def lives_in_history(folder, settings, tool):
    """A simulated machine's lives of one tool, kept and exported as a plant's are."""
    run = run_simulated(settings)
    plant = Plant.model_validate({"machines": {MACHINE: settings}}, context={"folder": folder})
    with closing(History(plant)) as history:
        history.write(sorted([*run.predictions, *run.outcomes], key=lambda each: each.seq), {})
        exported = export_lives(history, plant, lambda _, name, __: name == tool, most=100).dataset
    return exported.with_lives(life for life in exported.lives if life.failed)


def multi_cut(seed, lives):
    cuts = [
        {"tool": "T1", "length": "1.5s", "load": 0.5, "shape": "tapered", "end_rpm": 1700},
        {"tool": "T1", "length": "3s", "load": 1.2, "shape": "stepped"},
        {"tool": "T1", "length": "0.6s", "load": 0.9},
        {"tool": "T1", "length": "0.6s", "load": 0.9},
        {"tool": "T2", "length": "1s", "load": 0.4},
    ]
    return simulated(jobs=[{"cuts": cuts}], seed=seed, air="1s", life_parts=40, parts=46 * lives)


def test_trained_on_eight_lives_of_a_part_program_auto_beats_the_clock(tmp_path):
    dataset = lives_in_history(tmp_path, multi_cut(seed=140, lives=16), "T1")
    split = hold_out(dataset, dataset.lives[8:])
    models = evaluate(dataset, None, ["auto"], Settings(), [split]).models
    assert len(split.held_out.lives) >= 8
    auto_s, clock_s = (models[name].scores.rul.rmse_s for name in ("auto", "clock"))
    print(f"auto {auto_s:.1f} s, clock {clock_s:.1f} s")
    assert auto_s < clock_s
