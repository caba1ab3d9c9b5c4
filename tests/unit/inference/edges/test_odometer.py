import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife.messages import SECOND_NS
from edgelife_inference.edges.odometer import Odometer, Work
from edgelife_inference.edges.stints import Stints


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 9)), min_size=20, max_size=300))
def test_the_odometer_stays_small_and_exact_across_long_stops(cuts):
    odometer, now_s, stops = Odometer(), 0, []
    for number, (cut_s, pause_s) in enumerate(cuts):
        for _ in range(cut_s):
            odometer.advance((now_s := now_s + 1) * SECOND_NS, 1.0)
        if number % 25 == 0:
            stops.append((now_s + 450, odometer.cut_s))
        now_s += 900 if number % 25 == 0 else pause_s
    assert odometer.cut_s == sum(cut_s for cut_s, _ in cuts)
    assert len(odometer.marks) <= 6144
    for time_s, reading_s in stops:
        assert odometer.at(time_s * SECOND_NS).cut_s == pytest.approx(reading_s, abs=1e-6)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 9)), min_size=2, max_size=400))
def test_stints_stay_few_and_keep_each_edges_work_in_each_job(spells):
    stints, at, boundaries, expected = Stints(), Work(), [Work()], {}
    for number, (job, cut_s) in enumerate(spells):
        if number == len(spells) // 2:
            boundaries.append(at)
            first, expected = expected, {}
        stints.enter(job, at, boundaries)
        at += Work(cut_s, 1)
        expected[job] = expected.get(job, Work()) + Work(cut_s, 1)
    assert len(stints.starts) < 80
    assert (stints.between(*boundaries), stints.between(boundaries[1], at)) == (first, expected)
