"""A machine with one tool and no control, whose cuts have square edges, unlike the simulator's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgelife import wire
from edgelife.messages import NewEdge, Relearn
from edgelife.topics import PREDICTIONS
from tests.support.floor import inference_with
from tests.support.production import MACHINE, plant_of, run_records
from tests.support.windowing import at, blocks, context, in_order, seconds

HZ, IDLE = 200, 2.0
PASSES = (4, 1.2), (4, 3.0), (4, 3.0)
UNLIKE = (0.4, 2.0), (2.5, 4.0), (0.8, 1.0), (5, 2.5)
STEADY = ((6, 3.0),)


class Program:
    """Makes a spindle's current, part by part."""

    def __init__(self, seed=0):
        self.rng, self.loads, self.said = np.random.default_rng(seed), [], []
        self.air(3)

    @property
    def now_s(self):
        return sum(map(len, self.loads)) / HZ

    def air(self, length_s):
        self.loads.append(np.zeros(round(length_s * self.rng.uniform(0.98, 1.02) * HZ)))

    def parts(self, cuts, gains):
        for gain in gains:
            stock = gain * self.rng.normal(1, 0.05)
            for length_s, load in cuts:
                self.loads.append(np.full(round(length_s * HZ), load * stock))
                self.air(1.3)
            self.air(4)
        return self

    def break_in(self, cut, spike=1.0):
        """The next cut loses its load half way. Returns when."""
        length_s, load = cut
        self.loads.append(np.full(round(length_s / 2 * HZ), load))
        broken_s = self.now_s
        self.loads.append(np.full(round(0.15 * HZ), load * spike))
        self.air(20)
        return broken_s

    def new_edge(self):
        name = f"edge-{len(self.said)}"
        self.said.append(NewEdge(MACHINE, 0, at(self.now_s - 1), name, "Ana", "T1", "worn"))
        return self

    def run(self, **tool):
        load = np.concatenate(self.loads)
        current = IDLE + load + (0.04 + 0.03 * load) * self.rng.standard_normal(len(load))
        samples = blocks({"current": current}, HZ, cuts=range(0, len(current), HZ))
        self.settings = {"tools": {"T1": tool or {"life": "10h"}}}
        return run_records(self.settings, in_order(*self.said, *samples))


def kinds(run):
    return [each.kind for each in run.raised()]


def wearing(parts, rise=0.45):
    used = np.arange(parts) / (parts - 1)
    return 1 + rise * (0.5 * used + 0.5 * used**3)


@pytest.mark.parametrize("cuts", [PASSES, PASSES[::-1], UNLIKE, STEADY, ((0.4, 3.0),)])
def test_a_sound_edge_is_aged_by_its_cuts_counts_its_parts_and_raises_nothing(cuts):
    run = Program().new_edge().parts(cuts, [1] * 30).run()
    assert kinds(run) == []
    assert run.cut_s("T1") == pytest.approx(30 * sum(s for s, _ in cuts), rel=0.04)
    assert run.estimates[-1].edge.parts == pytest.approx(30, abs=1)
    assert not run.estimates[-1].learning


@pytest.mark.parametrize("cuts", [PASSES, PASSES[::-1], STEADY])
def test_wear_is_seen_whichever_pass_comes_first(cuts):
    run = Program(1).new_edge().parts(cuts, wearing(80)).run()
    assert kinds(run)[-1] == "change_now"
    assert "breakage" not in kinds(run)
    assert 0.75 < run.raised("change_now")[0].age_s / run.cut_s("T1") < 1


@pytest.mark.parametrize("spike", [1.0, 3.0], ids=["gone", "a spike, then gone"])
def test_a_load_that_goes_is_a_breakage_within_two_seconds(spike):
    program = Program(2).new_edge().parts(PASSES, [1] * 10)
    broken_s = program.break_in(PASSES[0], spike)
    run = program.run()
    (alarm,) = run.raised()
    assert alarm.kind == "breakage"
    assert 0 < seconds(alarm.time_ns) - broken_s < 2
    assert run.estimates[-1].condition == "breakage"


def test_a_breakage_returns_once_the_edge_cuts_soundly_but_stands_until_it_is_seen():
    program = Program(3).new_edge().parts(PASSES, [1] * 10)
    program.break_in(PASSES[0])
    run = program.parts(PASSES, [1] * 3).run()
    assert [each.action for each in run.events if each.kind == "breakage"] == ["raised", "cleared"]
    assert run.estimates[-1].condition == "breakage"


@pytest.mark.parametrize("cuts", [PASSES, STEADY])
def test_every_break_is_caught_though_no_one_enters_the_changes(cuts):
    program = Program(14).new_edge().parts(cuts, [1] * 16)
    for _ in range(4):
        program.break_in(cuts[0])
        program.parts(cuts, [1] * 4)
    actions = [each.action for each in program.run().events if each.kind == "breakage"]
    assert actions.count("raised") == 4


def test_an_operation_that_is_often_broken_off_and_taken_up_again_cries_wolf_once():
    program = Program(15).new_edge().parts(PASSES, [1] * 10)
    for _ in range(4):
        program.loads += [np.full(2 * HZ, 1.2), np.zeros(2 * HZ), np.full(2 * HZ, 1.2)]
        program.air(1.3)
        program.parts(PASSES[1:], [1]).parts(PASSES, [1] * 4)
    assert kinds(program.run()) == ["breakage"]


def test_a_feed_hold_that_the_control_reports_is_no_breakage():
    program = Program(4).new_edge().parts(PASSES, [1] * 10)
    held_s = program.break_in(PASSES[0])
    words = (0, True), (held_s + 0.3, False), (program.now_s - 1, True)
    program.said += [context(time_s, running=running) for time_s, running in words]
    assert kinds(program.parts(PASSES, [1] * 5).run()) == []


def test_pauses_between_cuts_and_between_parts_raise_nothing():
    program = Program(5).new_edge()
    for _ in range(12):
        program.parts(UNLIKE, [1] * 3).air(program.rng.uniform(5, 200))
    program.parts(UNLIKE[:2], [1]).air(60)
    assert kinds(program.parts(UNLIKE[2:], [1]).parts(UNLIKE, [1] * 5).run()) == []


@pytest.mark.parametrize("cuts", [PASSES, STEADY])
def test_a_chip_is_a_breakage_within_two_parts(cuts):
    run = Program(6).new_edge().parts(cuts, [1] * 25 + [1.35] * 2).run()
    assert "breakage" in kinds(run)


def test_wear_is_seen_in_cuts_that_last_for_minutes():
    program = Program(13).new_edge()
    for part, gain in enumerate(wearing(24, rise=0.6)):
        program.said.append(context(program.now_s - 1, parts=part))
        program.parts(((62 + program.rng.uniform(-1, 1), 3.0),), [gain])
    run = program.run()
    assert kinds(run)[-1] == "change_now"
    assert set(kinds(run)) <= {"change_soon", "change_now"}


def test_one_hard_part_is_no_chip():
    assert kinds(Program(7).new_edge().parts(PASSES, [1] * 20 + [1.4] + [1] * 8).run()) == []


def test_a_plain_change_starts_an_edge_where_it_was_made():
    program = Program(8).new_edge().parts(PASSES, wearing(50))
    run = program.parts(PASSES, [1] * 6).run()
    last = run.estimates[-1]
    assert (last.edge.origin, last.age_s) == ("signals", pytest.approx(6 * 12, rel=0.05))
    assert last.condition == "good"


def test_a_drop_to_no_fresh_edges_level_is_asked_about_and_the_life_may_be_two():
    run = Program(9).new_edge().parts(PASSES, [1] * 30 + [0.7] * 8).run()
    assert kinds(run) == ["edge_changed"]
    assert (run.estimates[-1].edge.origin, run.estimates[-1].edge.maybe_two) == ("person", True)


def test_a_new_job_is_learned_and_an_old_one_is_known_again():
    program = Program(10).new_edge().parts(PASSES, [1] * 10)
    program.air(400)
    program.parts(UNLIKE, [1] * 10).air(400)
    back_s = program.now_s
    run = program.parts(PASSES, [1] * 10).run()
    assert kinds(run) == []
    assert [each.kind for each in run.events].count("unmatched") == 2
    learning_s = [seconds(each.time_ns) for each in run.estimates if each.learning]
    assert any(back_s - 600 < each < back_s for each in learning_s)
    assert max(learning_s) < back_s + 3 * 20, "it takes twelve cuts to learn a job anew"


def test_a_signature_is_learned_again_on_request():
    program = Program(11).new_edge().parts(PASSES, [1] * 12)
    windows = program.parts(PASSES, [1] * 6).run().windows
    stage = inference_with(plant_of(program.settings), {})
    half = len(windows) * 2 // 3
    stage.process(windows[:half])
    (outcome,) = stage.process([Relearn(MACHINE, 0, windows[half].time_ns, "id", "Ana", "T1")])
    assert outcome.stories[-1].learning
    assert not [story for each in stage.process(windows[half:]) for story in each.stories][
        -1
    ].learning


@pytest.fixture(scope="module")
def eventful():
    program = Program(12).parts(UNLIKE, wearing(20)).parts(UNLIKE, [1] * 5)
    program.break_in(UNLIKE[0])
    windows = program.parts(PASSES, [1] * 6).run().windows
    plant = plant_of(program.settings)
    return plant, windows, list(map(wire.encode, inference_with(plant, {}).process(windows)))


@settings(max_examples=10)
@given(st.floats(0, 1))
def test_a_restart_at_any_window_changes_no_prediction(eventful, share):
    plant, windows, undisturbed = eventful
    first, second, split = (
        inference_with(plant, {}),
        inference_with(plant, {}),
        int(share * len(windows)),
    )
    before = first.process(windows[:split])
    second.restore(MACHINE, first.snapshot(MACHINE))
    payloads = list(map(wire.encode, [*before, *second.process(windows[split:])]))
    assert payloads == undisturbed
    assert all(wire.decode(PREDICTIONS, each) for each in payloads)


def test_a_part_that_is_begun_anew_after_a_stop_raises_nothing():
    cuts = (0.45, 2.0), (0.65, 1.4), (0.45, 2.0), (0.85, 2.6)
    program = Program().parts(cuts, [1] * 10).parts(cuts[:1], [1])
    program.air(200)
    assert kinds(program.parts(cuts, [1] * 3).run()) == []


@pytest.mark.parametrize("seed", range(3))
def test_the_end_of_a_batch_of_hard_stock_is_no_change_of_edge(seed):
    run = Program(seed).new_edge().parts(PASSES, [1] * 15 + [1.14] * 15 + [1] * 12).run()
    assert run.raised("edge_changed") == []
    assert {each.edge.origin for each in run.predictions[5:]} == {"person"}


def test_the_part_after_a_change_in_mid_part_raises_nothing():
    cuts = (0.45, 2.0), (0.65, 1.4), (0.45, 2.0), (0.85, 2.6)
    program = Program().parts(cuts, [1] * 10).parts(cuts[:1], [1])
    program.air(20)
    program.new_edge().air(3)
    assert kinds(program.parts(cuts, [1] * 3).run()) == []


def test_chipped_edges_do_not_teach_that_lives_are_short():
    program = Program().new_edge().parts(PASSES, [1] * 8)
    for _ in range(4):
        program.parts(PASSES, [1] * 9 + [1.45] * 4).new_edge()
    run = program.parts(PASSES, wearing(60)[:45]).run()
    *_, story = (story for each in run.predictions for story in each.stories)
    assert story.load.life_s > 55 * sum(length_s for length_s, _ in PASSES)
