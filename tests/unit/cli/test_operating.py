import json

import pytest
from xlsxwriter import Workbook

from edgelife.errors import UserError
from edgelife_cli import sending


@pytest.fixture
def worn(terminal):
    """With T1 half way through its count."""
    terminal.floor.feed(terminal.lathe.new_edge(), terminal.lathe.cut(50))
    return terminal


def alarms(terminal):
    return [(each.kind, each.state) for each in terminal.floor.status.alarms]


def test_a_reading_is_found_corrected_and_withdrawn_by_its_id(worn):
    assert "the reading's id is typo" in worn("inspect", "lathe", "T1", "310um", "--id", "typo")
    assert "  typo  310 µm after 50 s" in worn("edges", "lathe", "1")
    worn("correct", "lathe", "T1", "typo", "0.13mm", "--id", "right")
    assert (alarms(worn), worn.floor.estimate().method) == ([], "inspection")
    assert "typo" not in worn("edges", "lathe", "T1")
    worn("withdraw", "lathe", "T1", "right")
    assert worn.floor.estimate().method == "count"
    with pytest.raises(UserError, match="T1 has no reading right"):
        worn("withdraw", "lathe", "T1", "right")


def test_a_reason_is_given_later_and_a_second_declaration_is_told_of_the_first(worn):
    worn("new-edge", "lathe", "T1", "--reason", "not_given", "--by", "Ana")
    again = worn("new-edge", "lathe", "T1", "--reason", "not_given", "--by", "Bo")
    assert "Ana had already declared this change" in again
    worn("give-reason", "lathe", "T1", "--reason", "chipped")
    new, old = worn("edges", "lathe", "T1").splitlines()
    assert ("(Ana)" in new, "(chipped), cut for 50 s" in old) == (True, True)


def test_an_alarm_is_shelved_brought_back_and_called_false_by_its_kind(worn):
    worn.floor.feed(worn.lathe.cut(40))
    worn("shelve", "lathe", "change-soon")
    assert alarms(worn) == [("change_soon", "shelved")]
    worn("unshelve", "lathe", "change_soon")
    assert alarms(worn) == [("change_soon", "unacknowledged")]
    worn("mark-false", "lathe", "change_soon")
    assert alarms(worn) == []


def test_relearning_is_on_record(worn):
    worn("relearn", "lathe", "T1", "--by", "Bo")
    assert (worn.floor.events[-1].kind, worn.floor.events[-1].by) == ("relearn", "Bo")


def test_status_puts_the_most_urgent_first_and_shows_parts(terminal):
    lathe = terminal.lathe
    terminal.floor.feed(lathe.cut(1, parts=0), lathe.new_edge("T2"))
    for part in range(31):
        terminal.floor.feed(lathe.cut(1, parts=part), lathe.cut(1, tool="T2", parts=part))
    terminal.floor.feed(lathe.new_edge("T1"), lathe.air(1, parts=31))
    heading, first, second = terminal("status").splitlines()
    assert "parts" in heading.split()
    assert (first.split()[1], second.split()[1]) == ("T2", "T1")
    assert "31 made, 19 left" in first


def test_a_tool_is_set_mounted_and_listed_with_who_did_it(worn):
    worn("set-tool", "lathe", "drill-8", "life=40s", "price=4.20", "--by", "Bo")
    worn("mount", "lathe", "t01", "drill-8", "--job", "flange")
    worn("job", "lathe", "flange")
    worn.floor.feed(worn.lathe.new_edge(), worn.lathe.cut(10))
    assert worn.floor.estimate("T1/drill-8").rul_s.likely == 30
    assert "T1 (parked)" in worn("status").splitlines()[-1]
    assert "drill-8  life 40 s, price 4.2; changed by Bo" in worn("tools")
    listed = {each["tool"]: each for each in map(json.loads, worn("tools", "--json").splitlines())}
    assert listed["T1/drill-8"]["mounted"] == [{"station": "T1", "job": "flange"}]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("life=40", "life: '40' needs a number and a unit"),
        ("colour=red", "no setting 'colour'"),
        ("life", "write it like"),
        ("price=-1", "price: .* greater than or equal to 0"),
    ],
)
def test_a_setting_that_cannot_be_right_is_named(worn, setting, cause):
    with pytest.raises(UserError, match=cause):
        worn("set-tool", "lathe", "T1", setting)


def test_400_tools_come_in_from_excel(worn, tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "_POLL_S", 0)
    with Workbook(tmp_path / "crib.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(
            0, 0, ["Tool no.", "Grade", "Wear limit (mm)", "Life (min)", "Price", "Bin"]
        )
        for number in range(1, 401):
            sheet.write_row(number, 0, [number, f"P{number % 3}5", 0.3, number, 4.25, "A"])
    assert "done: 400 entered" in worn("tool-sheet", tmp_path / "crib.xlsx")
    listed = [json.loads(line) for line in worn("tools", "lathe", "--json").splitlines()]
    settings = {each["tool"]: each["settings"] for each in listed}
    assert len(settings) == 400
    assert [settings["400"][key] for key in ("grade", "limit_um", "life_s", "price")] == [
        *("P15", 300, 24_000, 4.25)
    ]
    assert (settings["T2"]["life_parts"], worn.floor.estimate().rul_s.likely) == (50, 10)


def test_a_saved_command_is_not_called_failed_when_its_receipt_cannot_be_read(worn, monkeypatch):
    monkeypatch.setattr(sending, "_PATIENCE_S", 0.2)
    worn.away = True
    assert "saved, but not yet confirmed" in worn("undo", "lathe", "T1")
