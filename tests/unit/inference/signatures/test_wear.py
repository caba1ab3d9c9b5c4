"""The wear curve, as it is fitted to a tool's trail of rounds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgelife_inference.signatures.review import EdgeInCut
from edgelife_inference.signatures.wear import Wear

ROUND_S = 6.0
EDGE = EdgeInCut("T1", "edge", 0.0, known_age=True)
COURSES = {
    "straight": lambda used: used,
    "steep end": lambda used: 0.5 * used + 0.5 * used**3,
    "run-in": lambda used: 0.2 * -np.expm1(-used / 0.05) + 0.6 * used + 0.2 * used**4,
}


def worn(rows, edge=EDGE, wear=None):
    wear = wear or Wear()
    for made, row in enumerate(rows, 1):
        wear.add(edge, edge.start_s + made * ROUND_S, np.log(np.atleast_1d(row)))
    return wear


def trend(wear, edge=EDGE, cut_share=1.0):
    return wear.trend(edge, 0.5, cut_share)


def loads_of(course, parts, used=1.0):
    return 1 + 0.5 * COURSES[course]((np.arange(round(used * parts)) + 0.5) / parts)


def after_edges(lives):
    """A station that has worn out an edge with each of these, and the next edge."""
    wear, edge = Wear(), EDGE
    for loads in lives:
        trend(worn(loads, edge, wear), edge)
        edge = edge._replace(id=edge.id + "+", start_s=edge.start_s + len(loads) * ROUND_S)
    return wear, edge


@pytest.mark.parametrize("course", COURSES)
@pytest.mark.parametrize("parts", [30, 80, 1000])
def test_a_clean_course_tells_the_life_used_however_long_the_life(course, parts):
    told = trend(worn(loads_of(course, parts, used=0.9)))
    assert told.used == pytest.approx(0.9, abs=0.09)
    assert told.life_s == pytest.approx(parts * ROUND_S, rel=0.12)
    assert told.rise == pytest.approx(0.5 * COURSES[course](0.9), abs=0.05)


def test_scatter_is_averaged_away():
    rng, loads = np.random.default_rng(0), loads_of("run-in", 100, used=0.9)
    told = [trend(worn(loads * rng.lognormal(0, 0.05, 90))).used for _ in range(20)]
    assert 0.75 < min(told) < max(told) < 1.02


def test_earlier_edges_teach_that_this_tool_has_no_run_in():
    rng, loads = np.random.default_rng(0), loads_of("straight", 50)
    first, later = [], []
    for _ in range(6):
        *lives, last = loads * rng.lognormal(0, 0.04, (5, 50))
        wear, edge = after_edges(lives)
        first.append(trend(worn(last[:40])).rise)
        later.append(trend(worn(last[:40], edge, wear), edge).rise)
    assert np.mean(later) == pytest.approx(0.4, abs=0.02)
    assert np.mean(first) > np.mean(later) + 0.02


def test_changing_edges_at_the_alarm_does_not_bring_the_alarm_forward():
    loads = loads_of("run-in", 60, used=0.85)
    wear, edge = after_edges([loads] * 12)
    assert trend(worn(loads, edge, wear), edge).used == pytest.approx(0.85, abs=0.05)


def test_a_batch_of_hard_stock_does_not_condemn_a_young_edge():
    loads = loads_of("run-in", 150, used=0.3)
    loads[20:35] *= 1.12
    assert max(trend(worn(loads[:parts])).used for parts in range(20, 45)) < 0.8


def test_an_edge_that_wears_three_times_as_fast_as_the_others_is_still_found_worn():
    wear, edge = after_edges([loads_of("run-in", 120)] * 4)
    assert trend(worn(loads_of("run-in", 40), edge, wear), edge).used > 0.85


def test_the_spindles_own_load_does_not_hide_a_rise():
    loads = 0.4 + 0.6 * loads_of("steep end", 80, used=0.9)
    assert trend(worn(loads), cut_share=0.6).used == pytest.approx(0.9, abs=0.07)


def test_one_wild_part_hardly_moves_the_rise():
    loads = np.linspace(1, 1.2, 40)
    wild = loads * np.where(np.arange(40) == 38, 1.8, 1)
    assert trend(worn(wild)).rise == pytest.approx(trend(worn(loads)).rise, abs=0.04)


def test_an_edge_of_unknown_age_is_set_against_the_tools_fresh_edges():
    loads = loads_of("straight", 80)
    wear, edge = after_edges([loads])
    old = edge._replace(known_age=False)
    told = trend(worn(loads[56:68], old, wear), old)
    assert told.used == pytest.approx(0.85, abs=0.1)
    assert told.life_s == pytest.approx(80 * ROUND_S, rel=0.4)


def test_each_channel_has_its_own_rise_and_a_fault_costs_only_its_channel():
    used = np.linspace(0, 1, 40)
    rows = np.column_stack([1 + 0.3 * used, 1 + 0.6 * used, 1 + 0.6 * used])
    rows[20:, 2] = np.nan
    assert np.expm1(worn(rows).curve(EDGE).rise[:2]) == pytest.approx([0.3, 0.6], abs=0.06)


@settings(max_examples=15)
@given(st.integers(1, 400), st.integers(0, 2**32 - 1))
def test_a_trail_stays_small_and_still_counts_every_round_of_the_edge(parts, seed):
    trail = worn(np.random.default_rng(seed).lognormal(0, 0.3, parts)).trails["T1"]
    assert trail.curve(EDGE.span).course.rounds == parts
    assert len(trail.points) <= 96 * 16
    assert np.isfinite(trail.curve(EDGE.span).rise).all()
