import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest

from edgelife import wire
from edgelife.errors import OutageError, UserError
from edgelife.host.link import Link
from edgelife.messages import SECOND_NS
from edgelife.topics import WINDOWS
from edgelife_cli import desk as desk_module
from edgelife_cli.desk import Desk
from edgelife_cli.wear_sheet import read_inspections
from tests.support.floor import Floor, Lathe


class FloorLink(Link):
    """The real stages, fed as soon as anything is sent."""

    def __init__(self):
        self.floor, self.away = Floor().feed(Lathe().cut(5)), False

    async def post(self, parcels):
        self.floor.feed([wire.decode(WINDOWS, each.payload) for each in parcels])

    async def payloads(self, topic, machine=None):
        if self.away:
            raise OutageError("the broker is away")
        yield wire.encode(self.floor.status)


@pytest.fixture
def link(monkeypatch):
    link = FloorLink()

    @asynccontextmanager
    async def link_to(plant):
        yield link

    monkeypatch.setattr(desk_module, "link_to", link_to)
    return link


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "plant.yaml").write_text("machines: {lathe: {tools: {T1: {life: 100s}}}}")
    return Desk(tmp_path / "plant.yaml")


def read(desk, folder, header, *rows):
    (folder / "wear.csv").write_text("\n".join([header, *rows]))
    return read_inspections(folder / "wear.csv", desk.plant, "Ana", "lathe", "T1", "mm")


@pytest.mark.parametrize(
    "other",
    [
        *("Flute", "Flute no.", "No. of flutes", "Flute length (mm)", "Wear limit (mm)"),
        *("Wear offset (mm)", "Notch wear (mm)", "Wear %", "Wear notes"),
    ],
)
def test_only_readings_count_as_wear(desk, tmp_path, other):
    (row,) = read(desk, tmp_path, f"time,{other},VB", "2027-01-02 10:00,2,0.1").values()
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
def test_a_sheet_headed_another_way_gives_the_same_inspection(desk, tmp_path, header, row):
    (usual,) = read(desk, tmp_path, "time,removed,VB", "2027-01-02 14:15,yes,0.254").values()
    (found,) = read(desk, tmp_path, header, row).values()
    assert found.id == usual.id


def test_a_row_with_no_tool_is_refused_where_it_could_be_several(tmp_path):
    (tmp_path / "plant.yaml").write_text("machines: {lathe: {tools: {T1: {}, T2: {}}}}")
    (tmp_path / "wear.csv").write_text("tool,time,VB\nT1,2027-01-02 9:00,0.1\n,2027-01-02 9:30,0.2")
    plant = Desk(tmp_path / "plant.yaml").plant
    with pytest.raises(UserError, match="line 3: no tool"):
        read_inspections(tmp_path / "wear.csv", plant, "", "lathe", None, "mm")


def test_flutes_with_a_row_each_are_one_inspection(desk, tmp_path):
    rows = "2027-01-02 10:00,1,0.3", "2027-01-02 10:00,2,0.08", "2027-01-02 11:00,1,0.1"
    found = read(desk, tmp_path, "time,flute,VB", *rows)
    assert {line: row.flutes_um for line, row in found.items()} == {2: (300, 80), 4: (100,)}


def test_a_new_rows_refusal_is_told_though_many_rows_were_entered_before(desk, link, tmp_path):
    now = datetime.now(UTC)
    rows = [f"{now - timedelta(minutes=n):%Y-%m-%d %H:%M}:30,0.1" for n in range(30, 5, -1)]

    def enter(*rows):
        found = read(desk, tmp_path, "time,VB", *rows)
        desk.submit(list(found.values()), [f"line {line}" for line in found])

    enter(*rows)
    with pytest.raises(UserError, match="line 27: that time is in the future"):
        enter(*rows, f"{now + timedelta(days=1):%Y-%m-%d} 10:00,0.2")


def test_a_saved_command_is_not_called_failed_when_its_receipt_cannot_be_read(
    desk, link, monkeypatch, capsys
):
    monkeypatch.setattr(desk_module, "_PATIENCE_S", 0.2)
    link.away = True
    desk.submit([Lathe().new_edge()])
    assert "saved, but not yet confirmed" in capsys.readouterr().err


def test_a_time_of_day_keeps_its_own_offset(desk):
    assert desk.moment_ns("14:30+02:00") // SECOND_NS % 86_400 == 12.5 * 3600


def test_a_wall_clock_time_is_not_taken_for_utc_where_no_zone_is_set(desk, monkeypatch):
    chicago = time.struct_time((2027, 1, 2, 9, 0, 0, 5, 2, 0, "CST", -6 * 3600))
    monkeypatch.setattr(time, "localtime", lambda *_: chicago)
    assert desk.moment_ns("5min ago")
    with pytest.raises(UserError, match="timezone"):
        desk.moment_ns("09:00")
