"""What a model is shown: rise columns, faulty channels, and conditions that are text."""

import numpy as np
import pytest
from msgspec.structs import replace

from edgelife.columns import RISES, pack_columns
from edgelife_inference.models.first_cuts import FirstCuts
from edgelife_inference.models.model import Model
from edgelife_inference.models.seat import Seat
from tests.support.floor import Floor, Lathe, force_model
from tests.support.sum_model import sum_model

MODELLED = {"tools": {"T1": {"model": "m"}}}
CHANNELS = ["spindle", "spindle_load", "sound"]
PLAIN = pack_columns([(CHANNELS, ["rms"])])
WITH_RISES = pack_columns([(CHANNELS, ["rms"]), (CHANNELS[:1], RISES)])


def window(lathe, *values, steady=True, **fields):
    columns = WITH_RISES if len(values) == 5 else PLAIN
    data = np.array(values, "<f4").tobytes()
    return lathe.window(columns=columns, data=data, steady=steady, **fields)


def shown(bundle, *windows):
    """The newest row that the model is asked about at each window; None if it is not asked."""
    seat, model = Seat("m/1"), Model(bundle)
    evidence = [seat.show(model, each, {}, FirstCuts()) for each in windows]
    return [np.frombuffer(e.recent, np.float32).tolist() if e.recent else None for e in evidence]


def test_a_model_of_rises_is_asked_on_every_cutting_window_that_has_them():
    lathe = Lathe()
    windows = [
        window(lathe, 7, 8, 9, 0.25, 0, steady=True),
        window(lathe, 7, 8, 9, 0.5, 0, steady=False),
        window(lathe, 7, 8, 9, steady=False),
        window(lathe, 7, 8, 9, steady=True),
        window(lathe, 7, 8, 9, 0.5, 0, steady=False, cut_s=0.0),
    ]
    rows = shown(sum_model("sound_rms", "spindle_level_rise"), *windows)
    np.testing.assert_equal(rows, [[9, 0.25], [np.nan, 0.5], None, [9, np.nan], None])
    assert shown(sum_model("sound_rms"), *windows) == [[9], None, None, [9], None]


def test_a_model_of_rises_waits_for_the_signature_and_is_not_refused():
    lathe, floor = Lathe(), Floor(MODELLED, {"m/1": sum_model("spindle_level_rise")})
    floor.feed(window(lathe, 7, 8, 9), window(lathe, 7, 8, 9, 0.5, 0, steady=False))
    learning, learned = floor.predictions
    assert (learning.withheld, learning.refusal) == (True, "")
    assert "signature" in learning.caveat
    assert learned.forecast.rul_s == 99.5


def test_the_rise_of_a_channel_that_the_machine_lacks_is_refused():
    floor = Floor(MODELLED, {"m/1": sum_model("torque_level_rise")}).feed(window(Lathe(), 7, 8, 9))
    assert "needs torque_level_rise" in floor.predictions[0].refusal


def test_a_dead_channel_does_not_silence_one_whose_name_begins_with_it():
    floor = Floor(MODELLED, {"m/1": sum_model("spindle_load_rms")})
    (said,) = floor.feed(window(Lathe(), np.nan, 8, 9, faults={"spindle": "dead"})).predictions
    assert (said.forecast.rul_s, said.doubt, said.caveat) == (92, 1, "")


def with_dead(bundle, *dead):
    """What is said once these channels have died, on an edge that was well worn by then."""
    lathe, floor = Lathe(), Floor(MODELLED, {"m/1": bundle})
    floor.feed(lathe.new_edge(), [window(lathe, 1, 1, 1) for _ in range(5)], window(lathe, 5, 5, 5))
    values = [np.nan if name in dead else 6 for name in CHANNELS]
    return floor.feed(window(lathe, *values, faults=dict.fromkeys(dead, "dead"))).predictions[-1]


def test_a_fault_costs_as_much_as_the_model_relied_on_that_channel():
    bundle = sum_model(*(f"{name}_rms" for name in CHANNELS), rises=[1, 2, 7])
    little, more, most = (with_dead(bundle, name) for name in CHANNELS)
    # A dead channel keeps its last level, and does not go back to a fresh edge's.
    assert (little.forecast.rul_s, little.caveat) == (100 - 5 - 6 - 6, "spindle is dead")
    assert 1 < little.doubt < more.doubt
    assert (most.forecast, most.withheld) == (None, True)


@pytest.mark.parametrize("bears_faults", [False, True])
def test_only_a_model_that_can_fill_it_in_speaks_without_half_of_its_evidence(bears_faults):
    bundle = sum_model("spindle_rms", "sound_rms", rises=1, settings={"bears_faults": bears_faults})
    assert bool(with_dead(bundle, "sound").forecast) == bears_faults
    assert with_dead(bundle, "sound", "spindle").withheld


@pytest.mark.parametrize(("machine", "left_s"), [("lathe", 92), ("mill", 93), ("press", 93)])
def test_a_model_is_told_its_machine_and_marks_one_that_it_has_no_lives_of(machine, left_s):
    bundle = sum_model("spindle_rms", "machine == lathe", contexts={"machine": ("lathe", "mill")})
    floor = Floor(MODELLED, {"m/1": bundle}, machines=[machine])
    (said,) = floor.feed(window(Lathe(machine), 7, 8, 9)).predictions
    assert (said.forecast.rul_s, said.unfamiliar) == (left_s, machine == "press")
    assert ("no lives from the machine press" in said.caveat) == said.unfamiliar


def test_a_model_trained_with_no_limit_serves_a_tool_that_has_one():
    bundle = force_model(limit_um=300)
    prior = replace(bundle.manifest.prior, limit_assumed=True)
    bundle = type(bundle)(replace(bundle.manifest, prior=prior), bundle.graph, bundle.sample)
    floor = Floor({"tools": {"T1": {"model": "m", "limit": "200um"}}}, {"m/1": bundle})
    assert floor.feed(Lathe().cut(1)).predictions[0].forecast
