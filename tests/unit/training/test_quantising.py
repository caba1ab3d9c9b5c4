import numpy as np
import pytest
from typer.testing import CliRunner

from edgelife.bundle import load_bundle
from edgelife.dataset import save_dataset
from edgelife.errors import UserError
from edgelife_cli.main import app
from edgelife_training import quantising
from edgelife_training.streaming import stream
from tests.support.made_up_lives import LIMIT_UM, made_up_lives, with_passes

DATASET = with_passes(made_up_lives(lives=4, rows=8))


def train(folder, name, *flags):
    save_dataset(DATASET, folder / "lives")
    quick = "--model=cablstm", "--limit=250um", "--set=epochs=5", "--set=folds=2"
    arguments = ["train", str(folder / "lives"), "--out", str(folder / name), *quick, *flags]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return load_bundle(folder / name)


def test_an_int8_model_is_served_and_says_nearly_the_same(tmp_path):
    exact, rough = train(tmp_path, "exact"), train(tmp_path, "rough", "--int8")
    assert b"DynamicQuantizeLSTM" in rough.graph
    assert rough.manifest.settings["int8"]
    exact_um, rough_um = (stream(each, DATASET)[0].wear_um for each in (exact, rough))
    assert 0 < np.abs(exact_um - rough_um).max() < quantising.MOST_SHIFT * LIMIT_UM


def test_int8_that_moves_the_answers_is_refused_and_the_training_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(quantising, "MOST_SHIFT", 1e-7)
    with pytest.raises(UserError, match="int8 moves wear_um by up to"):
        train(tmp_path, "model", "--int8")
    assert "int8" not in load_bundle(tmp_path / "model").manifest.settings


def test_int8_is_refused_for_other_models_before_any_training(tmp_path):
    with pytest.raises(UserError, match="only for --model cablstm"):
        train(tmp_path, "model", "--int8", "--model=bigru")
    assert not (tmp_path / "model").exists()
