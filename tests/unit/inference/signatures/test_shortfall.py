import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife_inference.signatures.operation import Operation
from edgelife_inference.signatures.shortfall import Overlay
from edgelife_inference.signatures.whole_cut import WholeCut

STEP_S = 0.05
shapes = st.lists(st.floats(0, 3), min_size=1, max_size=200).map(np.array)


@given(shapes, st.floats(0.6, 2.0))
def test_stock_that_moves_a_whole_cut_leaves_no_shortfall(usual, stock):
    assert Overlay(stock * usual, usual, STEP_S).shortfalls_s().max() < 1e-9


def test_a_load_that_has_gone_adds_half_a_second_a_second_and_is_forgiven_when_it_is_back():
    loads = np.repeat([1.0, 0.0, 1.0], [100, 10, 40])
    lacking_s = Overlay(loads, np.ones(150), STEP_S).shortfalls_s()
    assert (lacking_s[99], lacking_s[-1]) == (0, 0)
    assert lacking_s[109] == pytest.approx(0.27, abs=0.02)


def test_a_peak_is_a_spike_only_where_the_operation_has_none():
    loads, flat = np.repeat([1.0, 2.5, 0.0], [20, 3, 10]), np.ones(33)
    peaked = np.repeat([1.0, 2.5, 1.0], [22, 3, 8])
    assert Overlay(loads, flat, STEP_S).has_spiked(0.1)
    assert not Overlay(loads, peaked, STEP_S).has_spiked(0.1)


def test_an_operation_knows_where_it_steps_down():
    load = np.repeat([2.0, 0.8, 1.5], 40).astype("f4").tobytes()
    operation = Operation.like(WholeCut(length_s=6.0, load=load))
    at_s = 1.0, 2.0, 2.2, 3.0, 4.0, 5.9
    assert [each for each in at_s if operation.steps_down_at(each)] == [2.0, 2.2]
