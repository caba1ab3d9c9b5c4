"""The catalogue, jobs and mounting, with no restart."""

import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.acceptance.board.first_day.shop import control_only
from tests.acceptance.board.first_day.steps import card, save, tab, tap
from tests.support.browser import fits

HEADINGS = ["Machine", "Tool", "Type", "Grade", "Life (parts)", "Limit (mm)", "Price"]


def workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        for name, filled in {"Old": rows[:3], "Lathes": rows}.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate([HEADINGS, *filled]):
                sheet.write_row(number, 0, row)
    return path


def parts_left(lathe, tool):
    return lathe.edge(tool)["estimate"]["parts"]["likely"]


def test_a_tool_is_edited_and_one_is_added_under_the_editors_name(shop, page):
    lathe = shop.lathe().make(2).change("T1").make(10).done()
    page.goto(f"{shop.url}/#/tools?machine={lathe.name}")
    tap(page, f"Edit {lathe.name} T1")
    page.get_by_label("Count, parts").fill("100")
    page.get_by_label("Wear limit").fill("0,3")
    page.get_by_label("Grade", exact=True).fill("P25")
    page.get_by_label("Price of an edge").fill("4,20")
    tap(page, "Save tool")
    expect(page.locator("dialog .problem")).to_contain_text("Wear limit, µm: 0.3 µm is too little")
    fits(page, "edit-tool")
    page.get_by_label("Wear limit").fill("300")
    save(page, "Save tool", "T1 is saved")
    row = page.locator("tbody tr", has_text="CNMG 120408 rougher · P25")
    expect(row.locator("td")).to_contain_text(["100 parts", "300 µm", "4.20", "90 parts"])

    tap(page, "Add a tool")
    page.locator("dialog").get_by_label("Tool", exact=True).fill("T9")
    page.get_by_label("Count, minutes").fill("12")
    save(page, "Add tool", "Tool added")
    expect(page.locator("tbody tr", has_text="T9")).to_contain_text("12 min")
    changes = card(page, "Who changed what").locator(".event-row")
    expect(changes).to_contain_text(["by night shift", "life_parts 100"])
    fits(page, "tools")


def test_four_hundred_tools_come_from_excel_or_none_do(shop, page, tmp_path):
    names = [
        shop.lathe(f"crib-{len(shop.plant.machines)}", control_only({})).name for _ in range(2)
    ]
    rows = [
        [name, f"T{n}", f"insert {n}", "P25", 50 + n, 0.25, 3.5]
        for name in names
        for n in range(1, 201)
    ]
    page.goto(f"{shop.url}/#/tools?search={names[1]}")
    tap(page, "Import")
    slipped = [*rows[:-1], [*rows[-1][:5], 250, 3.5]]
    page.get_by_label("File").set_input_files(workbook(tmp_path / "crib list.xlsx", slipped))
    tap(page.locator("dialog"), "Import")
    expect(page.locator("dialog .problem")).to_contain_text("list.xlsx has the sheets Old, Lathes")
    page.get_by_label("Sheet, if").fill("Lathes")
    tap(page.locator("dialog"), "Import")
    expect(page.locator("dialog .problem")).to_contain_text(
        "rib list.xlsx#Lathes, line 401: limit: 250 mm"
    )
    fits(page, "import")
    assert shop.read("tools/changes", machine=names[0]) == []

    page.get_by_label("File").set_input_files(workbook(tmp_path / "mended.xlsx", rows))
    save(page, "Import", "")
    expect(card(page, "Catalogue")).to_contain_text("200 tools")
    expect(page.locator("tbody tr").nth(11).locator("td")).to_contain_text(
        ["T12", "62 parts", "250 µm"]
    )
    assert shop.read("tools", machine=names[0])["total"] == 200


def test_a_parked_tool_comes_back_with_its_age(shop, page):
    lathe = shop.lathe().make(2).change("T1").make(45).done()

    def mount(tool):
        tab(page, "Machines")
        tap(page, "Mount")
        page.get_by_label("Station").first.select_option("T1")
        page.get_by_label("Tool (empty").fill(tool)
        fits(page, "mount")
        save(page, "Mount", "Mounted")

    page.goto(f"{shop.url}/#/?machine={lathe.name}")
    mount("spare")
    expect(page.locator(".chip.parked")).to_have_text("T1parked")
    lathe.make(8).done()
    mount("")
    expect(page.locator(".chip.parked")).to_have_text("T1/spareparked")
    tab(page, "Edges")
    expect(page.locator("a.edge-row", has_text=f"{lathe.name} T1CNMG")).to_contain_text("15 parts")
    expect(page.locator("a.edge-row").last).to_contain_text("T1/spareParked")


def test_an_edge_carries_its_share_into_a_job_with_a_count_of_its_own(shop, page):
    lathe = shop.lathe().make(2).change("T1").make(30).done()
    page.goto(f"{shop.url}/#/tools?machine={lathe.name}")
    tap(page, f"Edit {lathe.name} T1")
    tap(page, "Count in one job")
    page.get_by_label("Job", exact=True).fill("bushes")
    page.get_by_label("Count, parts").fill("200")
    save(page, "Save count", "T1 is saved")
    expect(page.locator("tbody tr").first).to_contain_text("200 parts in bushes")
    tab(page, "Machines")
    tap(page, "Job")
    page.locator("dialog").get_by_label("Job", exact=True).fill("bushes")
    save(page, "Save job", "Job saved")
    lathe.make(4, {"T1": 10}).done()
    expect(page.locator(".machine-row")).to_contain_text("Job: bushes")
    assert parts_left(lathe, "T1") == pytest.approx(96, abs=1)


def test_a_machine_that_has_yet_to_speak_shows_the_plant_files_tools(shop):
    listed = shop.read("tools", machine="unheard")["rows"]
    assert [(each["tool"], each["life_parts"]) for each in listed[::3]] == [
        ("T1", 60),
        ("T12", 400),
    ]


@pytest.mark.parametrize(
    ("content", "kind", "code", "cause"),
    [
        (b"tool,price\nT1,3", "text/plain", 415, "application/octet-stream"),
        (b" " * 5_000_001, "application/octet-stream", 413, "5000000 bytes"),
        (b"PK\x03\x04 cut off", "application/octet-stream", 422, "tools.xlsx"),
        (b"", "application/octet-stream", 422, "tools.xlsx"),
    ],
    ids=["type", "size", "damaged", "empty"],
)
def test_a_file_that_cannot_be_taken_is_refused_by_its_cause(shop, content, kind, code, cause):
    path = "tools/import?name=tools.xlsx&by=setter"
    reply = shop.api.post(path, content=content, headers={"Content-Type": kind})
    assert (reply.status_code, cause in reply.json()["detail"]) == (code, True), reply.text
