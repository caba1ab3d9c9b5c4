from datetime import UTC, datetime, timedelta

import pytest

from edgelife.errors import UserError
from edgelife.plant import Plant
from edgelife_cli.wear_sheet import read_inspections

PLANT = Plant.model_validate({"timezone": "UTC", "machines": {"lathe": {"tools": {"T1": {}}}}})


def read(folder, header, *rows):
    (folder / "wear.csv").write_text("\n".join([header, *rows]))
    return read_inspections(folder / "wear.csv", PLANT, "Ana", "lathe", "T1", "mm")


@pytest.mark.parametrize(
    "other",
    [
        *("Flute", "Flute no.", "No. of flutes", "Flute length (mm)", "Wear limit (mm)"),
        *("Wear offset (mm)", "Notch wear (mm)", "Wear %", "Wear notes"),
    ],
)
def test_only_readings_count_as_wear(tmp_path, other):
    (row,) = read(tmp_path, f"time,{other},VB", "2027-01-02 10:00,2,0.1").values()
    assert row.flutes_um == (100,)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time,Removed,VB", "2.1.2027,2:15 pm,yes,0.254"),
        ("Machine ID,Tool no.,Date and time,Edge removed,VB", "Lathe,1,2027-01-02 14:15,x,0.254"),
        ("time,removed,VB (in)", "2027-01-02 14:15,yes,0.01"),
        ("time,removed,Wear in microns", "2027-01-02 14:15,yes,254"),
    ],
)
def test_a_sheet_headed_another_way_gives_the_same_inspection(tmp_path, header, row):
    (usual,) = read(tmp_path, "time,removed,VB", "2027-01-02 14:15,yes,0.254").values()
    (found,) = read(tmp_path, header, row).values()
    assert found.id == usual.id


def test_a_row_with_no_tool_is_refused_where_it_could_be_several(tmp_path):
    (tmp_path / "wear.csv").write_text("tool,time,VB\nT1,2027-01-02 9:00,0.1\n,2027-01-02 9:30,0.2")
    plant = Plant.model_validate({"machines": {"lathe": {"tools": {"T1": {}, "T2": {}}}}})
    with pytest.raises(UserError, match="line 3: no tool"):
        read_inspections(tmp_path / "wear.csv", plant, "", "lathe", None, "mm")


def test_flutes_with_a_row_each_are_one_inspection(tmp_path):
    rows = "2027-01-02 10:00,1,0.3", "2027-01-02 10:00,2,0.08", "2027-01-02 11:00,1,0.1"
    found = read(tmp_path, "time,flute,VB", *rows)
    assert {line: row.flutes_um for line, row in found.items()} == {2: (300, 80), 4: (100,)}


def test_a_new_rows_refusal_is_told_though_many_rows_were_entered_before(terminal, tmp_path):
    terminal.floor.feed(terminal.lathe.cut(5))
    now, sheet = datetime.now(UTC), tmp_path / "wear.csv"
    rows = [f"{now - timedelta(minutes=n):%Y-%m-%d %H:%M}:30,0.1" for n in range(30, 5, -1)]

    def enter(*rows):
        sheet.write_text("\n".join(["time,VB (mm)", *rows]))
        return terminal("inspect-sheet", sheet, "--machine", "lathe", "--tool", "T1")

    assert "done: 25 entered" in enter(*rows)
    with pytest.raises(UserError, match=r"line 27: that time is in the future.*\nthe other 25"):
        enter(*rows, f"{now + timedelta(days=1):%Y-%m-%d} 10:00,0.2")
    assert [event.kind for event in terminal.floor.events].count("reading") == 25
