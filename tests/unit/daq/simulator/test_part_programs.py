from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Block, Context, NewEdge
from edgelife.plant import Machine
from edgelife_daq.simulator import moves, simulate, truth_of
from edgelife_daq.simulator.programs import programs_of
from tests.support.feeds import only
from tests.support.production import CONTROL_ALONE, run_simulated, simulated

RATE_HZ = 250
TWO_CUTS = [{"cuts": [{"tool": "T1", "length": "3s"}, {"tool": "T2", "length": "2s", "load": 0.5}]}]
EVERYTHING = ["tool", "running", "program", "parts", "speed", "feed", "feeding", "block"]


class Made:
    def __init__(self, machine_settings=None, **source):
        self.machine = Machine.model_validate(simulated(machine_settings, **source))
        self.records = list(simulate("m", self.machine, 0))
        self.truth = truth_of("m", self.machine, 0)
        self.blocks = only(Block, self.records)
        self.signal = np.concatenate([block.samples[0] for block in self.blocks])

    def between(self, start_ns, end_ns):
        return self.signal[start_ns * RATE_HZ // SECOND_NS + 1 : end_ns * RATE_HZ // SECOND_NS]

    def load(self, cut, start=0.2, end=0.8):
        """Above the idle current of 1.2 A."""
        length_ns = cut.end_ns - cut.start_ns
        span = (cut.start_ns + round(share * length_ns) for share in (start, end))
        return self.between(*span).mean() - 1.2

    def cuts(self, tool):
        return [cut for cut in self.truth.cuts if cut.tool == tool]


def with_incident(kind, **incident):
    incidents = [{"kind": kind, "part": 2, "tool": "T1", "at": 0.5, "unnoticed": 1} | incident]
    return Made(jobs=TWO_CUTS, parts=5, part_scatter=0, life="100h", incidents=incidents)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([None, "0.2s"]))
def test_any_program_gives_unbroken_moves_and_samples_in_time_order(seed, poll):
    jobs = [{"parts": 2, "longest": "3s"}] * 2
    polling = {"poll": poll} if poll else {}
    made = Made(seed=seed, jobs=jobs, parts=5, life_parts=2, reports=EVERYTHING, **polling)
    work = list(moves("m", made.machine, 0))

    assert all(a.end_ns == b.start_ns and a.rpm[1] == b.rpm[0] for a, b in pairwise(work))
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(made.records))
    assert all(b.first == a.first + a.samples.shape[1] for a, b in pairwise(made.blocks))
    assert len(made.signal) == pytest.approx(work[-1].end_ns * RATE_HZ / SECOND_NS, abs=1)
    assert [each.part.job for each in made.truth.parts] == ["O1200"] * 2 + ["O1300"] * 2 + ["O1200"]
    assert [each.part.first for each in made.truth.parts] == [True, False, True, False, True]


def test_made_up_programs_range_from_brief_to_long_and_from_faint_to_heavy():
    machines = (Machine.model_validate(simulated(seed=seed)) for seed in range(12))
    operations = [each for machine in machines for each in programs_of(machine)[0].operations]
    lengths_s, loads = [x.length_s for x in operations], [x.load for x in operations]

    assert 0.3 <= min(lengths_s) < 0.4 < 15 < max(lengths_s) <= 20
    assert min(loads) < 0.08 < 1.3 < max(loads)
    assert len({each.shape for each in operations}) == 5
    assert any(each.rpm[1] > 1.3 * each.rpm[0] for each in operations)


@pytest.mark.parametrize(
    ("current", "start", "brake"), [("magnitude", 1, 1), ("positive", 1, -1), ("negative", -1, 1)]
)
def test_starting_and_braking_draw_more_than_any_cut(current, start, brake):
    made = Made(jobs=TWO_CUTS, parts=1, current=current)
    heaviest = max(abs(made.between(c.start_ns, c.end_ns)).max() for c in made.truth.cuts)
    spins = [move for move in moves("m", made.machine, 0) if move.kind == "spin"]
    for spin, sign in zip(spins, (start, brake), strict=True):
        assert (sign * made.between(spin.start_ns, spin.end_ns)).max() > 1.5 * heaviest


def test_idle_follows_the_spindles_speed():
    air = {"tool": "T1", "length": "10s", "load": 0, "rpm": 600, "end_rpm": 2400}
    made = Made(jobs=[{"cuts": [air]}], parts=1)
    (cut,) = made.truth.cuts
    assert made.load(cut, 0.8, 0.9) > made.load(cut, 0.1, 0.2) + 0.4


def test_the_load_scatters_by_part_and_rises_as_the_truth_says():
    fresh = Made(jobs=TWO_CUTS, parts=80, life="1000h")
    loads = np.array([[fresh.load(cut) for cut in fresh.cuts(tool)[1:]] for tool in ("T1", "T2")])
    assert (loads.std(axis=1) / loads.mean(axis=1)) == pytest.approx([0.055, 0.055], abs=0.015)
    assert 0.6 < np.corrcoef(loads)[0, 1] < 0.95

    worn = Made(jobs=TWO_CUTS, parts=100, life_parts=30, part_scatter=0)
    for life in [each for each in worn.truth.lives if each.reason == "worn"]:
        last = life.cuts[-1]
        assert 0.35 <= life.edge.load_rise <= 0.6
        assert 1.04 <= life.used(life.end_ns) < 1.16
        rise = life.edge.load_rise * last.wear_um(last.end_ns) / life.edge.limit_um
        assert worn.load(last) / last.effort / 3 == pytest.approx(1 + rise, rel=0.08)


@pytest.mark.parametrize(("kind", "peak"), [("breakage", 1), ("spike_breakage", 2.5)])
def test_a_broken_edge_cuts_air_until_it_is_changed(kind, peak):
    made = with_incident(kind)
    (incident,) = made.truth.incidents
    _, sound, breaking, broken, renewed = made.cuts("T1")
    usual = made.load(sound)

    around = made.between(incident.time_ns - SECOND_NS // 4, incident.time_ns + SECOND_NS // 4)
    assert np.percentile(around, 85) - 1.2 == pytest.approx(peak * usual, rel=0.15)
    assert abs(made.load(breaking, 0.6, 0.9)) < 0.05 * usual > abs(made.load(broken))
    assert made.load(renewed) == pytest.approx(usual, rel=0.12)
    life = made.truth.life_at("T1", incident.time_ns)
    assert (life.reason, life.age_s(life.end_ns)) == ("broken", pytest.approx(7.5, abs=0.2))


def test_a_chip_is_a_step_that_stays():
    made = with_incident("chip", rise=0.3)
    _, sound, _, chipped, _ = made.cuts("T1")
    assert made.load(chipped) / made.load(sound) == pytest.approx(1.3, abs=0.05)
    assert only(NewEdge, made.records)[-1].reason == "chipped"


def test_a_missing_part_loads_and_ages_no_tool():
    made = with_incident("missing_part")
    loaded = [made.load(cut) > 0.5 for cut in made.truth.cuts]
    assert loaded == [True] * 4 + [False] * 2 + [True] * 4
    assert made.truth.life_at("T2", 0).age_s(2**62) == pytest.approx(8, abs=0.2)


def test_undeclared_changes_and_edges_of_unknown_age_are_in_the_truth_alone():
    made = Made(jobs=TWO_CUTS, parts=30, life_parts=10, declared=0, first_edges="unknown")
    first, later = made.truth.lives[:2], made.truth.lives[2:]
    assert not only(NewEdge, made.records)
    assert all(life.used_at_start > 0 for life in first)
    assert [each.edge for each in made.truth.incidents] == [life.edge.id for life in later] != []


def test_an_incident_that_no_job_has_room_for_is_refused():
    with pytest.raises(UserError, match="no job has the `tool` and `cut`"):
        with_incident("chip", cut=2)


def test_the_control_tells_only_what_is_listed_and_its_flag_is_wider_than_the_cut():
    assert not only(Context, Made(parts=1, reports=[]).records)
    made = Made(jobs=TWO_CUTS, parts=1, reports=["feeding"])
    contexts = only(Context, made.records)
    assert {(x.tool, x.parts, x.block, x.running, x.program) for x in contexts} == {(None,) * 5}
    flags = [(a.time_ns, b.time_ns) for a, b in pairwise(contexts) if a.feeding]
    for (on_ns, off_ns), cut in zip(flags, made.truth.cuts, strict=True):
        assert on_ns < cut.start_ns < cut.end_ns < off_ns


def test_a_controls_load_moves_in_slow_whole_steps():
    made = Made(CONTROL_ALONE, parts=3, reports=["tool", "load"])
    assert {(x.task, x.rate_hz, x.channels) for x in made.blocks} == {
        ("control", 10, ("spindle_load",))
    }
    assert np.array_equal(made.signal, made.signal.round())
    assert set((np.flatnonzero(np.diff(made.signal)) + 1) % 5) == {0}


def test_a_steady_cut_ages_its_tool_through_the_real_stages():
    run = run_simulated(simulated(jobs=[], parts=6))
    (life,) = run.truth.lives
    assert run.cut_s("T1") == pytest.approx(life.age_s(2**62), rel=0.1)
    assert run.estimates[-1].edge.id == life.edge.id
