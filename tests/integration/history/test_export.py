from contextlib import closing

import numpy as np
import pytest

from edgelife_history import schema
from edgelife_history.export import export_lives
from edgelife_history.store import History
from tests.support.past import Past, plant_in


def exported(history, plant, past, **choices):
    history.write(past.records, {})
    return export_lives(history, plant, lambda _, __, tool: tool.type == "rougher", 100, **choices)


def test_a_life_has_its_own_windows_conditions_and_interpolated_wear(history, plant, past):
    past.cut(2)
    past.change("a")
    past.cut(2, conditions={"speed_rpm": 900})
    past.inspect(80, 100)
    past.cut(5, tool="T2")
    past.cut(3, force=lambda row: 10 + row)
    past.change("b", "scheduled", ago_s=1)
    past.inspect(200, removed=True)
    dataset, left_out = exported(history, plant, past)

    a, b = dataset.lives
    assert dataset.about.columns == ("F_rms", "F_max", "speed_rpm")
    assert dataset.about.conditions == ("speed_rpm",)
    assert (a.age_s.tolist(), b.age_s.tolist()) == ([1, 2, 3, 4], [1])
    np.testing.assert_equal(a.values[:, [0, 2]].T, [[0, 1, 10, 11], [900, 900, np.nan, np.nan]])
    np.testing.assert_equal(a.wear_um, [np.nan, 100, 150, 200])
    assert a.measured.tolist() == [False, True, False, True]
    assert left_out == {"of unknown age": 1}


def test_only_an_edge_that_could_cut_no_more_is_a_failure(history, plant, past):
    endings = [
        ("worn", None, True),
        ("worn", 240, True),
        ("worn", 120, False),
        ("broken", 120, True),
        ("chipped", None, True),
        ("scheduled", None, False),
        ("job_change", 100, False),
    ]
    past.change("first")
    for number, (reason, wear_um, _) in enumerate(endings):
        past.cut(3)
        past.change(f"edge{number}", reason)
        if wear_um:
            past.inspect(wear_um, removed=True)
    lives = exported(history, plant, past).dataset.lives
    assert [life.failed for life in lives] == [failed for *_, failed in endings]


def test_an_edge_that_cut_on_from_nearly_worn_out_did_not_outlast_the_limit(history, plant, past):
    for edge_id, wear_um in {"nearly": 230, "half": 125}.items():
        past.change(edge_id, "scheduled")
        past.cut(20)
        past.inspect(wear_um)
        past.cut(30)
    lives = exported(history, plant, past).dataset.lives
    assert [life.end_s(250) for life in lives] == [pytest.approx(20 * 250 / 230), None]


def test_a_program_selects_the_lives_that_were_cut_under_it(history, plant, past):
    for edge_id, programs in {"a": "AA", "mixed": "AB", "b": "BB"}.items():
        past.change(edge_id)
        for program in programs:
            past.cut(3, program=program)
    dataset, left_out = exported(history, plant, past, program="A")
    assert [life.name for life in dataset.lives] == ["lathe/a"]
    assert left_out == {"cut under other programs": 2}


def test_lives_whose_first_cuts_are_forgotten_still_say_how_long_they_lasted(history, plant, past):
    past.change("a")
    past.cut(40)
    past.change("b")
    history.write(past.records, {})
    with history.database.writing() as connection:
        connection.execute(schema.WINDOWS.delete().where(schema.WINDOWS.c.odometer_s < 20))
    past.records.clear()
    dataset = exported(history, plant, past).dataset
    assert dataset.about.columns == ()
    assert dataset.lives[0].end_s(250) == pytest.approx(40)


def test_waveforms_are_kept_where_the_machine_makes_passes(tmp_path):
    machine = {"tools": {"T1": {"type": "rougher"}}, "passes": {"channels": ["F"], "samples": 16}}
    past = Past(plant := plant_in(tmp_path, machines={"lathe": machine}))
    shape = plant.machines["lathe"].passes.shape
    past.change("a")
    for level in (1, 2):
        past.cut(3)
        past.end_pass(shape, np.full((1, 16), level, "<f4"))
    with closing(History(plant)) as history:
        dataset = exported(history, plant, past).dataset
    assert dataset.about.pass_shape == shape
    assert dataset.lives[0].pass_rows.tolist() == [2, 5]
    assert dataset.lives[0].waveforms[:, 0, 0].tolist() == [1, 2]
