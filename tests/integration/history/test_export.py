from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from edgelife import messages as m
from edgelife.columns import pack_columns
from edgelife_history import schema
from edgelife_history.export import export_lives, tools_seen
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


def test_a_machine_that_is_renamed_or_given_another_model_keeps_its_lives(history, past, tmp_path):
    past.change("a")
    past.cut(3)
    past.change("b")
    history.write(past.records, {})
    tools = {"T9": {"type": "rougher", "model": "newer"}}
    renamed = plant_in(tmp_path, machines={"lathe-2": {"tools": tools}})
    lives = export_lives(history, renamed, lambda *tool: tool[2].model == "newer", 9).dataset.lives
    assert [life.name for life in lives] == ["lathe/a"]
    assert tools_seen(history, renamed)["lathe", "T1"].model == "newer"


def test_a_life_keeps_the_type_grade_and_job_that_it_had(history, plant, past):
    edits = {"a": {"grade": "P25"}, "b": {"grade": "P10"}, "tap": {"type": "tap"}}
    for edge, changes in edits.items():
        past.change(edge)
        past.command(m.EditTool, tool="T1", changes=changes)
        past.cut(3, program=f"O{edge}")
    assert [life.context for life in exported(history, plant, past).dataset.lives] == [
        {"machine": "lathe", "job": "Oa", "grade": "P25"},
        {"machine": "lathe", "job": "Ob", "grade": "P10"},
    ]


@pytest.mark.parametrize("history_settings", ["sqlite"], indirect=True)
def test_no_life_with_a_doubt_about_its_age_is_learned_from(history, plant, past):
    doubts = {"sound": {}, "outage": {"unwatched_s": 2.0}, "two": {"maybe_two": True}}
    past.change("sound")
    for following, doubt in zip(("outage", "two", "last"), doubts.values(), strict=True):
        past.cut(10)
        ended, begun = past.change(following).stories
        doubted = replace(ended, edge=replace(ended.edge, **doubt))
        past.records[-1] = replace(past.records[-1], stories=(doubted, begun))
    dataset, left_out = exported(history, plant, past)
    assert [life.name for life in dataset.lives] == ["lathe/sound"]
    assert left_out == {"with unwatched time": 1, "that may be two edges": 1}


def test_a_window_that_is_not_steady_gives_its_rises_alone(history, plant, past):
    columns = pack_columns([(["F"], ["rms"]), (["F"], ["level_rise"])])
    past.change("a")
    past.cut(4, force=lambda row: row + 1)
    past.cut(2)
    for at, steady in zip(range(1, 5), (False, True, False, True), strict=True):
        window = replace(past.records[at].observed, steady=steady, columns=columns)
        past.records[at] = replace(past.records[at], observed=window)
    for at in (5, 6):
        window = replace(past.records[at].observed, steady=False)
        past.records[at] = replace(past.records[at], observed=window)
    dataset = exported(history, plant, past).dataset
    assert dataset.about.columns == ("F_rms", "F_level_rise")
    np.testing.assert_equal(dataset.lives[0].values.T, [[np.nan, 2, np.nan, 4], [2, 4, 6, 8]])


def test_a_life_with_no_signals_joins_those_that_have_some(history, plant, past):
    for number in range(6):
        past.change(f"edge{number}")
        past.cut(4)
    past.change("last")
    past.records = [
        each for each in past.records if isinstance(each, m.Outcome) or each.edge.id != "edge2"
    ]
    lives = exported(history, plant, past).dataset.lives
    assert [life.end_s(250) for life in lives] == [4] * 6
    assert [np.isnan(life.values).all() for life in lives] == [n == 2 for n in range(6)]


def test_a_controls_change_is_scheduled_if_the_count_or_an_alarm_called_for_it(tmp_path):
    past = Past(plant := plant_in(tmp_path, {"T1": {"type": "rougher", "life": "1000s"}}))
    past.change("first")
    for number, (hundreds, alarmed) in enumerate([(10, False), (6, True), (6, False)]):
        past.cut(hundreds, each_s=100)
        if alarmed:
            past.alarm()
        past.change(f"edge{number}", "not_given")
    with closing(History(plant)) as history:
        lives = exported(history, plant, past).dataset.lives
    assert [life.reason for life in lives] == ["scheduled", "scheduled", "not_given"]


def test_the_report_and_the_data_set_agree_on_the_end_of_a_life(history, plant, past):
    past.change("a")
    past.cut(10, each_s=100)
    past.inspect(350)
    past.change("b")
    (life,) = exported(history, plant, past).dataset.lives
    (reported,) = history.lives_ended(0, 2**62)
    assert life.end_s(250) == reported.life_s == pytest.approx(1000 * 250 / 350)
