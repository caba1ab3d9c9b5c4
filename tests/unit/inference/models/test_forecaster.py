from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edgelife.errors import UserError
from edgelife.messages import Activate, DeadLetter, Inspection, Status, Tick, Undo
from edgelife_inference.models.model import Model
from tests.support.floor import Floor, Lathe, force_model

MODELLED = {"tools": {"T1": {"model": "m", "limit": "250um"}}}


@pytest.fixture
def lathe():
    return Lathe()


def test_serving_prepares_the_same_inputs_as_training(lathe):
    bundle = force_model("FORCE_RMS", steps=4)
    loads = np.linspace(100, 180, 15, dtype=np.float32)
    floor = Floor(MODELLED, {"m/1": bundle}).feed([lathe.window(float(each)) for each in loads])
    offline = Model(bundle).run(bundle.manifest.inputs.feed_life(loads[:, None], range(1, 16)))
    live = [each.forecast.rul_s for each in floor.predictions]
    np.testing.assert_allclose(live, offline["rul_s"], rtol=1e-6)


def test_a_model_that_needs_a_channel_the_machine_lacks_is_refused_by_name(lathe):
    floor = Floor(MODELLED, {"m/1": force_model("torque_rms")}).feed(lathe.cut(5))
    (event,) = (each for each in floor.events if each.kind == "model_refused")
    assert "needs torque_rms" in event.message
    assert not any(each.forecast for each in floor.predictions)


def test_a_model_with_a_longer_memory_warms_up_beside_the_old_one(lathe):
    floor = Floor(MODELLED, {"m/1": force_model(), "m/2": force_model(steps=4)})
    floor.feed(lathe.cut(10), lathe.command(Activate, model="m", version="2"), lathe.cut(5))
    assert [each.model for each in floor.estimates[10:]] == ["m/1"] * 3 + ["m/2"] * 2
    assert [each.age_s for each in floor.estimates] == list(range(1, 16))
    assert all(each.method == "model" for each in floor.estimates)


@pytest.mark.parametrize(
    ("unfit", "reason"),
    [
        (force_model("torque_rms"), "needs torque_rms"),
        (force_model(limit_um=300), "limit of 300 µm"),
        (force_model(window_s=2.0), "windows of 2 s"),
        (force_model(rates_hz={"force": 50e3}), "force at 50000 Hz"),
    ],
)
def test_an_unfit_model_leaves_the_old_one_serving(lathe, unfit, reason):
    live = MODELLED | {"source": {"kind": "simulator"}, "channels": {"force": {"rate": 1000}}}
    floor = Floor(live, {"m/1": force_model(), "m/2": unfit})
    floor.feed(lathe.cut(3), lathe.command(Activate, model="m", version="2"), lathe.cut(9))
    assert {(each.model, each.method) for each in floor.estimates} == {("m/1", "model")}
    (event,) = (each for each in floor.events if each.kind == "model_refused")
    assert reason in event.message


@pytest.mark.parametrize("on_a_new_edge", [False, True])
def test_a_takeover_is_announced_once(lathe, on_a_new_edge):
    floor = Floor(MODELLED, {"m/1": force_model(), "m/2": force_model(worn_force=190)})
    floor.feed(lathe.cut(3), lathe.command(Activate, model="m", version="2"))
    floor.feed([lathe.new_edge()] if on_a_new_edge else [], lathe.air(2), lathe.cut(3))
    (event,) = (each for each in floor.events if each.kind == "model_activated")
    assert "m/2 has taken over" in event.message


def test_a_first_model_that_arrives_between_edges_is_announced(lathe):
    floor = Floor(MODELLED, {"m/2": force_model()}).feed(lathe.cut(3), lathe.new_edge())
    floor.feed(lathe.command(Activate, model="m", version="2"), lathe.air(2), lathe.cut(3))
    assert [each.kind for each in floor.events].count("model_activated") == 1


def test_a_graph_must_match_its_sample_and_its_manifest():
    bundle = force_model(steps=3)
    with pytest.raises(UserError, match="differs from the one stored"):
        Model(replace(bundle, graph=force_model(steps=3, worn_force=300).graph))
    with pytest.raises(UserError, match="fails its trial"):
        Model(replace(bundle, manifest=force_model(steps=5).manifest))


def test_a_faulty_channel_is_kept_from_the_model_and_a_clipped_one_widens_it(lathe):
    floor = Floor(MODELLED, {"m/1": force_model()}).feed(
        lathe.window(faults={"sound": "dead"}),
        lathe.window(faults={"force": "clipped"}),
        lathe.window(None, faults={"force": "dead"}),
    )
    other, clipped, dead = floor.predictions
    assert (bool(other.forecast), other.doubt) == (True, 1)
    assert (bool(clipped.forecast), clipped.doubt > 1) == (True, True)
    assert (dead.forecast, dead.age_s) == (None, 3)
    assert "force is dead" in floor.estimates[-1].notes


def test_inputs_outside_the_training_lives_widen_the_estimate_and_then_hand_over(lathe):
    floor = Floor(MODELLED, {"m/1": force_model(worn_force=2000)})
    inside, outside, far = floor.feed(
        [lathe.window(load) for load in (200.0, 350.0, 1000.0)]
    ).predictions
    assert (inside.doubt, outside.doubt, far.forecast) == (1, 2, None)
    assert [each.method == "model" for each in floor.estimates] == [True, True, False]
    assert "outside what the model was trained on" in floor.estimates[1].notes[0]


def test_an_unknown_machine_is_set_aside_and_the_next_record_flows(lathe):
    stage = Floor().stages[0]
    rejected, stamped = stage.process([Lathe("stranger").window(), lathe.window()])
    assert isinstance(rejected, DeadLetter)
    assert "no machine 'stranger'" in rejected.reason
    assert stamped.age_s == 1


MOVES = {
    "cut": lambda lathe, size: lathe.cut(
        size, 100.0 + 9 * size, f"T{size % 2 + 1}", parts=lathe.seq // 9
    ),
    "air": lambda lathe, size: lathe.air(size, expected_cut=size > 6),
    "blind": lambda lathe, size: lathe.cut(size, None, faults={"force": "dead"}),
    "renew": lambda lathe, size: [lathe.new_edge(at_ns=lathe.now_ns - size * 10**9)],
    "undo": lambda lathe, size: [lathe.command(Undo, tool="T1")],
    "inspect": lambda lathe, size: [lathe.command(Inspection, tool="T2", flutes_um=(20.0 * size,))],
    "swap": lambda lathe, size: [lathe.command(Activate, model="m", version=str(size % 2 + 1))],
    "tick": lambda lathe, size: [Tick(lathe.name, 0, lathe.now_ns)],
}
BUNDLES = {"m/1": force_model(steps=2), "m/2": force_model(steps=5, worn_force=190)}


@given(
    st.lists(
        st.tuples(st.sampled_from(list(MOVES)), st.integers(1, 10), st.booleans(), st.booleans()),
        min_size=5,
        max_size=40,
    )
)
def test_batching_restarts_and_repeats_change_no_decision(script):
    settings = {"tools": {"T1": {"model": "m"}, "T2": {"life": "20s", "limit": "250um"}}}
    calm, troubled = Floor(settings, BUNDLES), Floor(settings, BUNDLES)
    lathe, log = Lathe(start_ns=10**18), []
    for move, size, restart, repeat in script:
        log += (records := MOVES[move](lathe, size))
        troubled.feed(records * (2 if repeat and move != "tick" else 1))
        if restart:
            troubled.restart()
    calm.feed(log)

    def decisions(floor):
        return [structs.astuple(each) for each in floor.outputs if not isinstance(each, Status)]

    assert decisions(troubled) == decisions(calm)
    assert troubled.status == calm.status
    assert len({event.id for event in calm.events}) == len(calm.events)
