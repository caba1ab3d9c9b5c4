import pytest

from edgelife.errors import UserError
from edgelife.plant import Plant
from edgelife.tooling.tool_sheet import read_tool_sheet

PLANT = Plant.model_validate({"machines": {"lathe": {"tools": {"T4": {}}}, "mill": {}}})


def read(folder, text, machines=("lathe",)):
    (folder / "tools.csv").write_text(text, encoding="utf-8")
    return list(read_tool_sheet(folder / "tools.csv", PLANT, "Ana", machines).values())


@pytest.mark.parametrize(
    "text",
    [
        "tool,limit,life,life_parts,price\nT4,250um,18min,120,4.5",
        "Tool No.;VB max (mm);Tool life (min);Life (parts);Price (€)\nT4;0,25;18;120;4,50",
        "TOOL,LIMIT (MM),LIFE_MIN,LIFE (PCS),PRICE (EUR)\nT4,0.25,18,120,4.5",
        "Tool list\n\nStation,Wear limit [µm],Life [h],Count,Price\nT4,250,0.3,120,4.5",
    ],
)
def test_a_sheet_headed_another_way_gives_the_same_edit(tmp_path, text):
    (edit,) = read(tmp_path, text)
    assert edit.changes == {"limit_um": 250, "life_s": 1080, "life_parts": 120, "price": 4.5}


def test_a_row_goes_to_its_own_machine_or_to_each_one_given_and_an_empty_cell_is_left(tmp_path):
    edits = read(tmp_path, "machine,tool,count,price\nMill,T1,5,\n,T2,,3", ["lathe", "mill"])
    assert [(each.machine, each.tool, each.changes) for each in edits] == [
        ("mill", "T1", {"life_parts": 5}),
        ("lathe", "T2", {"price": 3}),
        ("mill", "T2", {"price": 3}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tool,life,price\nT1,18,2", "line 2: life: '18' needs a number and a unit"),
        ("tool,limit (mm)\nT1,0.2\nT2,250", "line 3: limit: 250 mm is more wear"),
        ("tool,count\nT4,5\n4,6", "line 3: line 2 gives 4 other settings"),
        ("tool,count\nT4,5\n,6", "line 3: no tool"),
        ("tool,count\nT4,2.5", "line 2: life_parts"),
        ("tool,job,price\nT4,shaft,6", "line 2: price cannot be set here"),
        ("machine,tool,count\nsaw,T4,5", "no machine 'saw'"),
        ("tool,shelf\nT4,5", "no column of settings"),
    ],
)
def test_a_mistake_refuses_the_whole_sheet_and_names_its_line(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)
