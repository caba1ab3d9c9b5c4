"""Part programs under default settings, on real cutters.

The currents are from github.com/yylixianji/current-based-tool-wear-detection-with-FSL-and-TL.
"""

import json

import polars as pl
import pytest

from edgelife.messages import SECOND_NS
from edgelife_daq.recordings import open_recording
from edgelife_daq.recordings.blocks import recording_records
from tests.support.command_line import edgelife
from tests.support.production import MACHINE, START_NS, run_records

FACE_MILL = {"load": "spindle_current", "tools": {"T1": {"life": "1h"}}}
FACE_MILL_HZ = 500
LAYER_S = 52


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
    assert run.raised() == run.raised("breakage")
    assert len({each.edge.id for each in run.predictions}) == 1
