import csv
import io
import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from edgelife.dataset import save_dataset
from edgelife.errors import UserError
from edgelife_cli.main import app
from edgelife_training.evaluation import splits
from edgelife_training.reproduce.page import put_table
from edgelife_training.reproduce.trials import Bench, Entrant
from edgelife_training.settings import Settings
from tests.support.made_up_lives import LIMIT_UM, each_life, made_up_lives, only_flagged

AWKWARD_NAME = "=<b>$\\x$"
LIVES = made_up_lives(4, rows=20)


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def dataset(tmp_path):
    first, *others = LIVES.lives
    path = tmp_path / "a<i>.dataset"
    save_dataset(LIVES.with_lives([replace(first, name=AWKWARD_NAME), *others]), path)
    return path


def test_predict_prints_a_row_for_each_window_and_no_formula(dataset, tmp_path):
    trained = run("train", dataset, "--limit", "0.25mm", "--model", "mlp", "--out", tmp_path / "b")
    assert "inputs: sensor0_rms\n" in trained
    heading, *rows = csv.reader(io.StringIO(run("predict", tmp_path / "b", dataset)))
    assert heading == ["life", "age_s", "wear_um", "rul_s", "rul_low_s", "rul_high_s"]
    assert len(rows) == sum(len(life.age_s) for life in LIVES.lives)
    assert rows[0][0] == f"'{AWKWARD_NAME}"
    assert all(float(low) <= float(likely) <= float(high) for *_, likely, low, high in rows)


def test_evaluate_sets_a_model_beside_the_clock_and_writes_a_report(dataset, tmp_path):
    scores = json.loads(run("evaluate", dataset, "--limit", "250um", "--model", "mlp", "--json"))
    clock, mlp = (scores["models"][name] for name in ("clock", "mlp"))
    assert mlp["rul"]["late_rmse_s"] < clock["rul"]["late_rmse_s"]
    assert AWKWARD_NAME in mlp["by_life"]
    assert 0 < scores["fixed_interval"]["life_used"] < 1
    page = (tmp_path / "a<i>-evaluation.html").read_text("utf-8")
    assert (page.count("<img"), "sensor0_rms" in page, "<i>" in page) == (2, True, False)


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--limit", "250"], "needs a number and a unit"),
        (["--model", "bigrue"], "choose from auto"),
        (["--loss", "late"], "auto has no settings"),
        (["--model", "mlp", "--set", "units"], "write it as units=32"),
        (["--model", "cablstm"], "the data set has none"),
    ],
)
def test_mistakes_are_refused_with_a_cure(dataset, flags, cure):
    with pytest.raises(UserError, match=cure):
        run("evaluate", dataset, "--limit", "250um", *flags)


def test_a_report_replaces_nothing_but_a_report(dataset):
    before = dataset.read_bytes()
    with pytest.raises(UserError, match="not an evaluation report"):
        run("evaluate", dataset, "--limit", "250um", "--report", dataset)
    assert dataset.read_bytes() == before


def test_a_stopped_reproduction_resumes_without_training_again(tmp_path):
    bench, folds = Bench(tmp_path, tmp_path / "cache", jobs=1), splits(LIVES, LIMIT_UM, 2)
    entrants = {"mlp": Entrant("mlp", Settings(features=("sensor0_rms",)))}
    (before,) = bench.run("", entrants, folds[:1], LIMIT_UM)["mlp"]
    resumed, new = bench.run("", entrants, folds, LIMIT_UM)["mlp"]
    assert resumed.cpu_s == before.cpu_s != new.cpu_s


def test_a_table_is_replaced_and_the_prose_is_kept(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("A\n<!-- table: t -->\n<!-- end -->\nB\n<!-- table: u -->\nx\n<!-- end -->\n")
    for figure in "12":
        put_table(page, "t", [["h"], [figure]])
    assert page.read_text().startswith(
        "A\n<!-- table: t -->\n| h |\n| --- |\n| 2 |\n<!-- end -->\nB"
    )
    assert page.read_text().endswith("x\n<!-- end -->\n")


def test_evaluate_needs_no_limit_without_readings_and_ends_with_its_conclusion(tmp_path):
    save_dataset(each_life(made_up_lives(6, rows=20), only_flagged), path := tmp_path / "set")
    assert run("evaluate", path).splitlines()[-1].startswith("The sensors help: auto's error")
    scores = json.loads(run("evaluate", path, "--json", "--overrun-cost", "20"))
    assert (scores["limit_um"], scores["overrun_cost"], scores["sensors"]["help"]) == (
        None,
        20,
        True,
    )
    alarm, fixed = scores["models"]["auto"]["change_now"], scores["fixed_interval"]
    assert alarm.keys() == fixed.keys() == {"life_used", "overruns", "cost_per_hour"}
    assert scores["shuffled"]["rul"]["rmse_s"] > scores["models"]["auto"]["rul"]["rmse_s"]


def test_lives_with_readings_need_a_limit(dataset, tmp_path):
    with pytest.raises(UserError, match="--limit 250um"):
        run("train", dataset, "--out", tmp_path / "b")
