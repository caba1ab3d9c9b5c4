import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife.messages import Edge
from edgelife.tooling.end_of_life import came_out_used_up, doubt_about_age, end_of_life


@pytest.mark.parametrize(
    ("readings", "used_up", "age_s", "basis"),
    [
        ([(1000, 350)], False, 714.29, "reached"),
        ([(600, 200), (1000, 300)], True, 800, "reached"),
        ([(600, 260), (1000, 240)], False, 576.92, "reached"),
        ([(600, 200)], False, 750, "reached"),
        ([(1000, 100)], True, 1000, "reached"),
        ([], True, 1000, "reached"),
        ([(1000, 200)], False, 1250, "near"),
        ([(1000, 125)], False, 2000, "rough"),
        ([(100, 125)], False, 1000, "rough"),
    ],
)
def test_a_life_ends_at_the_limit_or_when_the_edge_could_cut_no_more(
    readings, used_up, age_s, basis
):
    assert end_of_life(readings, 250, 1000, used_up) == (pytest.approx(age_s, abs=0.01), basis)


def test_little_wear_or_no_limit_says_only_that_the_edge_lasted_so_long():
    assert end_of_life([(1000, 100)], 250, 1000, False) is None
    assert end_of_life([(0, 200)], 250, 1000, False) is None
    assert end_of_life([(1000, 400)], None, 1000, False) is None


@given(st.dictionaries(st.integers(0, 1000), st.integers(0, 500)), st.booleans())
def test_only_an_end_that_was_not_reached_lies_after_the_last_cut(readings, used_up):
    if end := end_of_life(sorted(readings.items()), 250, 1000, used_up):
        assert 0 <= end.age_s <= 1000 if end.basis == "reached" else end.age_s >= 1000
    else:
        assert not used_up


@pytest.mark.parametrize(
    ("reason", "readings", "used_up"),
    [
        ("worn", [], True),
        ("worn", [(1000, 240)], True),
        ("worn", [(500, 120)], True),
        ("worn", [(1000, 120)], False),
        ("broken", [(1000, 120)], True),
        ("scheduled", [], False),
        ("not_given", [], False),
        (None, [], False),
    ],
)
def test_the_microscope_outranks_the_button(reason, readings, used_up):
    assert came_out_used_up(reason, readings, 250, 1000) is used_up


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"unwatched_s": 5.0}, ""),
        ({"unwatched_s": 50.0}, "with unwatched time"),
        ({"known_age": False}, "of unknown age"),
        ({"maybe_two": True}, "that may be two edges"),
    ],
)
def test_only_a_life_that_was_watched_from_new_is_learned_from(fields, doubt):
    assert doubt_about_age(Edge("a", "T1", 0.0, 0, **fields), 1000) == doubt
