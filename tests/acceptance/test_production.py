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
from msgspec.structs import replace
from scipy.io import loadmat

from edgelife.messages import SECOND_NS, Block
from edgelife.plant import Plant
from edgelife_daq.recordings import open_recording
from edgelife_daq.recordings.blocks import recording_records
from edgelife_daq.simulator import simulate
from edgelife_daq.simulator.sensors import DEFAULT_CHANNELS
from edgelife_history.export import export_lives
from edgelife_history.store import History
from edgelife_training.evaluation import evaluate, hold_out
from edgelife_training.settings import Settings
from tests.support.bare_machine import BareMachine
from tests.support.command_line import edgelife
from tests.support.production import (
    CONTROL_ALONE,
    MACHINE,
    START_NS,
    plant_of,
    run_records,
    run_simulated,
    simulated,
)
from tests.support.trials import Trial, share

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


IN_FULL = bool(os.environ.get("EDGELIFE_FULL_PRODUCTION"))
pytestmark = [pytest.mark.timeout(1800)] if IN_FULL else []
SEEDS = range(1400, 1408 if IN_FULL else 1402)
"""Of made-up programs. None was looked at while the detection was being written."""
BARE_SEEDS = range(1400, 1416 if IN_FULL else 1403)
WEAR_SEEDS = range(1200, 1208 if IN_FULL else 1202)
"""Of the runs that time a change. Nothing that does so was set with these in view."""
REPORTS = {"no flag": ["tool"], "flag": ["tool", "running", "feeding"]}
BARE, CONTROL = "no control", "control alone"
CONTROL_REPORTS = ["tool", "running", "program", "parts", "speed", "feed", "load"]
by_report = pytest.mark.parametrize("report", REPORTS)
by_machine = pytest.mark.parametrize("report", [*REPORTS, BARE])
# Where a bound is under its target, it guards a figure in docs/signatures.md against getting worse.


@cache
def shop_runs(report, parts, incident=(), life_parts=60, seeds=SEEDS, **source):
    """Each program's run: four tools, 5% scatter between parts, and far too long a count."""
    incidents = [
        {"kind": kind, "part": 12 * place, "every": 12 * len(incident)}
        | ({"rise": 0.3} if kind == "chip" else {})
        for place, kind in enumerate(incident, 1)
    ]
    source |= {"parts": parts, "life_parts": life_parts, "incidents": incidents}
    source |= {
        "reports": REPORTS.get(report, CONTROL_REPORTS),
        "jobs": [{"longest": "8s"}],
        "block": "5s",
    }
    tools = {"tools": {f"T{number}": {"life_parts": 4 * life_parts} for number in (1, 2, 3, 4)}}
    tools |= CONTROL_ALONE if report == CONTROL else {}
    return [run_simulated(simulated(tools, seed=seed, **source)) for seed in seeds]


@cache
def bare_runs(*steps):
    """Each program's run. A step is a number of parts, or what befalls the edge in the next."""
    runs = []
    for machine in map(BareMachine, BARE_SEEDS):
        for step in steps:
            if step in HARMS:
                machine.make(3 if step == "chip" else 1, *HARMS[step])
                machine.change_edge()
            elif isinstance(step, int):
                machine.make(step)
            elif step == "new job":
                machine.new_job()
            else:
                machine.change_edge(declared=step == "change")
        runs.append((machine, machine.run()))
    return runs


HARMS = {"breakage": (0.0,), "spike_breakage": (0.0, 2.5), "chip": (1.3,)}


def trials(report, *kinds):
    """Runs in which these incidents take turns; with none, sound edges wear out and are changed."""
    if report != BARE:
        return [Trial.simulated(run) for run in shop_runs(report, 100 if kinds else 130, kinds)]
    steps = [step for kind in kinds * (4 // len(kinds)) for step in (10, kind)] if kinds else ()
    return [
        Trial.bare(*each) for each in bare_runs(*(8, *steps, 3) if kinds else (80, "change", 9))
    ]


@by_machine
def test_ages_follow_the_time_in_contact(report):
    errors = np.sort([error for each in trials(report) for error in each.age_errors()])
    print(f"{np.sum(abs(errors) <= 0.05)} of {len(errors)} within 5%:", errors.round(2))
    assert np.mean(abs(errors) <= 0.05) >= 0.85


@by_machine
def test_sound_edges_raise_no_false_alarm(report):
    runs = trials(report)
    alarms = (each.run.raised("breakage", "edge_changed", "sensor_fault") for each in runs)
    false, parts = [e.message for each in alarms for e in each], sum(each.parts for each in runs)
    print(f"{len(false)} in {parts} parts", false)
    assert len(false) <= parts / (500 if report == "no flag" else 1000)
    assert not any(each.inferred for each in runs)


@by_machine
def test_a_breakage_is_caught_within_two_seconds(report):
    runs = trials(report, "breakage", "spike_breakage")
    caught = [delay <= 2 for each in runs for delay in each.delays_s()]
    assert share("caught", caught) >= 0.8


@by_machine
def test_a_chip_is_caught_within_two_parts(report):
    runs = trials(report, "chip")
    caught = [delay <= 2 * each.part_s for each in runs for delay in each.delays_s()]
    assert share("caught", caught) >= 0.8


@by_machine
def test_changes_that_no_one_entered_are_found_and_none_is_made_up(report):
    if report == BARE:
        runs = [Trial.bare(*each) for each in bare_runs(*(64, "undeclared") * 2, 9)]
    else:
        runs = list(map(Trial.simulated, shop_runs(report, 85, declared=0.0)))
    news = [kinds for each in runs for kinds in each.news_of_changes()]
    share("inferred", ["new_edge" in kinds for kinds in news])
    assert share("found", list(map(bool, news))) >= 0.9
    print("misdated:", sum(len(each.inferred_beyond(parts=1.5)) for each in runs))
    assert [edge for each in runs for edge in each.inferred_beyond(parts=4)] == []


@by_report
@pytest.mark.parametrize("reading", [np.nan, 1.37])
def test_a_load_sensor_that_fails_is_a_sensor_fault_and_no_breakage(report, reading):
    settings = simulated(seed=9, parts=20, jobs=[{"longest": "8s"}], reports=REPORTS[report])

    def failed(record):
        if not isinstance(record, Block) or not 500 < seconds_in(record) < 650:
            return record
        return replace(record, data=np.full(record.data.nbytes // 4, reading, "<f4").data)

    records = simulate(MACHINE, plant_of(settings).machines[MACHINE], START_NS)
    raised = run_records(settings, map(failed, records)).raised()
    assert {each.kind for each in raised} == {"sensor_fault"}


def test_a_job_that_no_one_named_is_seldom_taken_for_a_breakage():
    runs = [run for _, run in bare_runs(16, *("new job", 16) * 3)]
    false = [each.message for run in runs for each in run.raised("breakage")]
    print(f"{len(false)} in {3 * len(runs)} changes of job", false)
    assert len(false) <= 0.12 * 3 * len(runs)
    assert not [each for run in runs for each in run.predictions if each.edge.origin == "signals"]


def test_a_controls_load_alone_shows_a_breakage_within_three_parts_and_seldom_a_false_one():
    sound, broken = trials(CONTROL), trials(CONTROL, "breakage")
    false = [e.message for each in sound for e in each.run.raised("breakage", "edge_changed")]
    print(f"{len(false)} in {sum(each.parts for each in sound)} parts", false)
    caught = [delay <= 3 * each.part_s for each in broken for delay in each.delays_s()]
    assert share("caught", caught) >= 0.55
    assert len(false) <= sum(each.parts for each in sound) / 1000


def lives_used_at_change_now(runs):
    """Of the edges that wore out. Those whose every cut barely shows are left to their count."""
    used, faint = [], 0
    for run in runs:
        shown = {cut.tool for cut in run.truth.cuts if cut.operation.load >= BARELY_SHOWS}
        for life in (each for each in run.truth.lives if each.reason == "worn"):
            alarms = (e.time_ns for e in run.raised("change_now") if is_during(e, life))
            if life.edge.tool in shown:
                used.append(next(map(life.used, alarms), 9))
            else:
                faint += 1
    print(f"{faint} faint edges are left out; the others:", np.sort(used).round(2))
    return np.array(used)


BARELY_SHOWS = 0.1
"""Of a roughing cut. It adds less than a quarter to what the spindle draws in air."""


def is_during(event, life):
    return event.tool == life.edge.tool and life.start_ns < event.time_ns <= life.end_ns


def in_time(used):
    assert used.min() > 0.5
    return share("in time", (used >= 0.75) & (used <= 1))


@pytest.mark.parametrize("report", list(REPORTS)[: 1 + IN_FULL])
def test_the_load_calls_for_a_change_that_the_count_would_miss(report):
    """These edges last about 150 parts, and their load rises by the default `load_rise`."""
    runs = shop_runs(
        report, 530 if IN_FULL else 380, life_parts=150, seeds=WEAR_SEEDS, load_rise=0.5
    )
    assert in_time(lives_used_at_change_now(runs)) >= 0.95


@by_report
@pytest.mark.parametrize(("source", "least"), [({}, 0.5), ({"load_rise": 0.5}, 0.8)][: 1 + IN_FULL])
def test_short_lived_edges_are_timed_less_well_but_never_in_their_first_half(report, source, least):
    """These last about 60 parts. Unless it is given, their load rises by 35 to 60%."""
    assert in_time(lives_used_at_change_now(shop_runs(report, 130, (), **source))) >= least


def lives_in_history(folder, settings, tool):
    """A simulated machine's lives of one tool, kept and exported as a plant's are."""
    run = run_simulated(settings)
    plant = Plant.model_validate({"machines": {MACHINE: settings}}, context={"folder": folder})
    with closing(History(plant)) as history:
        history.write(sorted([*run.predictions, *run.outcomes], key=lambda each: each.seq), {})
        exported = export_lives(history, plant, lambda _, name, __: name == tool, most=100).dataset
    return exported.with_lives(life for life in exported.lives if life.failed)


def multi_cut(seed, lives, sensors, life_parts=40, **source):
    cuts = [
        {"tool": "T1", "length": "1.5s", "load": 0.5, "shape": "tapered", "end_rpm": 1700},
        {"tool": "T1", "length": "3s", "load": 1.2, "shape": "stepped"},
        {"tool": "T1", "length": "0.6s", "load": 0.9},
        {"tool": "T1", "length": "0.6s", "load": 0.9},
        {"tool": "T2", "length": "1s", "load": 0.4},
    ]
    source |= {"air": "1s", "block": "5s", "life_parts": life_parts}
    parts = round(1.2 * life_parts * lives)
    return simulated(sensors, jobs=[{"cuts": cuts}], seed=seed, parts=parts, **source)


FIVE_SENSORS = {
    "channels": {name: {"kind": each.kind, "rate": 250} for name, each in DEFAULT_CHANNELS.items()}
}
"""The simulator's own: three forces, a vibration and the spindle's current."""
ONE_CURVE = {"scatter": 0.35, "load_rise": 0.5}
"""Edges whose load rises by as much, and whose lives scatter nearly as real ones do."""
AUTO_TRIALS = {
    "five sensors": (FIVE_SENSORS, ONE_CURVE, 0.7),
    "a current alone": ({}, ONE_CURVE | {"life_parts": 100}, 0.8),
    "like lives": (FIVE_SENSORS, {"load_rise": 0.5}, 0.85),
    "like lives and unlike rises": (FIVE_SENSORS, {}, 0.95),
}


@pytest.mark.parametrize("trial", list(AUTO_TRIALS)[: None if IN_FULL else 1])
def test_auto_against_the_clock_after_eight_lives_of_a_part_program(tmp_path, trial):
    (sensors, source, most), ratios = AUTO_TRIALS[trial], []
    for seed in WEAR_SEEDS:
        (folder := tmp_path / str(seed)).mkdir()
        dataset = lives_in_history(folder, multi_cut(seed, 24, sensors, **source), "T1")
        split = hold_out(dataset, dataset.lives[8:])
        models = evaluate(dataset, None, ["auto"], Settings(), [split]).models
        assert len(split.held_out.lives) >= 8
        ratios.append(models["auto"].scores.rul.rmse_s / models["clock"].scores.rul.rmse_s)
    print(f"auto's error over the clock's is {np.mean(ratios):.3f}:", np.round(ratios, 2))
    assert np.mean(ratios) <= most
