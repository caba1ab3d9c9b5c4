"""Finding the edge that needs someone, and finding the way back."""

import re

import pytest
from playwright.sync_api import expect

from tests.acceptance.board.first_day.shop import CUT_S, control_only
from tests.acceptance.board.first_day.steps import card, tab, tap
from tests.support.browser import fits


@pytest.fixture(scope="module", autouse=True)
def lathes(shop):
    for number in (1, 10, 11, 12, 17):
        shop.lathe(f"lathe-{number}").make(2).make(2, CUT_S | {"T4/B": 25}).done()


def names(page):
    return page.locator("a.edge-row .which strong")


def test_an_edge_that_was_just_changed_leads_if_it_is_due_first(shop, page):
    tools = {"T7": {"life_parts": 200}, "T12": {"life_parts": 100}, "T1": {"life_parts": 10}}
    program = {"T7": 10, "T12": 15, "T1": 40}
    lathe = shop.lathe(settings=control_only(tools)).make(3, program)
    lathe.change("T1").make(1, program).done()
    page.goto(f"{shop.url}/#/?machine={lathe.name}")
    expect(names(page)).to_have_text([f"{lathe.name} {tool}" for tool in ("T1", "T12", "T7")])
    expect(page.locator("a.edge-row", has_text="Age unknown")).to_have_count(2)


def test_the_search_understands_types_spellings_and_whole_names(shop, page):
    page.goto(shop.url)
    for search, found in {
        "lathe-1 T1": ["lathe-1 T1"],
        "lathe-17, T7": ["lathe-17 T7"],
        "lathe-12 T04/b": ["lathe-12 T4/B"],
        "parting lathe-10": ["lathe-10 T7"],
    }.items():
        page.get_by_role("searchbox").fill(search)
        expect(names(page)).to_have_text(found)
    page.get_by_role("searchbox").fill("T04 lathe")
    expect(names(page)).to_have_count(10)
    fits(page, "edges")


@pytest.mark.parametrize("way", ["the board's button", "the browser's"])
def test_going_back_keeps_the_search_and_the_place(shop, page, way):
    page.goto(shop.url)
    page.get_by_role("searchbox").press_sequentially("lathe")
    expect(names(page)).to_have_count(25)
    row = page.locator("a.edge-row").nth(20)
    row.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    assert place > 500
    row.click()
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
    page.go_back() if way == "the browser's" else page.get_by_label("Back").click()
    expect(page.get_by_role("searchbox")).to_have_value("lathe")
    assert page.evaluate("scrollY") == place


def test_a_tablet_keeps_to_its_machine_until_someone_asks_for_the_plant(shop, page):
    page.goto(f"{shop.url}/#/?machine=lathe-1")
    page.locator("a.edge-row").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("lathe-1 T")
    for name, shown in {
        "Machines": ".machine-row",
        "Tools": "tbody tr",
        "Edges": "a.edge-row",
    }.items():
        tab(page, name)
        expect(page.locator(shown).first).to_contain_text("lathe-1")
        expect(page.locator("main")).not_to_contain_text(re.compile(r"lathe-1\d"))
    page.get_by_role("link", name="edgelife").click()
    expect(card(page, "Edges of lathe-1")).to_be_visible()
    page.get_by_role("link", name="Whole plant").click()
    expect(card(page, "Edges by urgency")).to_be_visible()


def test_a_station_with_sisters_shows_them_and_no_phantom_of_its_own(shop, page):
    page.goto(f"{shop.url}/#/machines?search=lathe-17")
    expect(page.locator(".chip")).to_have_text(["T1", "T4/A", "T4/B", "T7", "T12"])
    fits(page, "machines")
    page.goto(f"{shop.url}/#/edge?machine=lathe-17&tool=T4")
    card(page, "Tools in this station").get_by_role("link", name="T4/B").click()
    expect(card(page, "Others in this station").locator(".chip")).to_have_text(["T4/A"])


def test_every_past_life_can_be_reached(shop, page):
    lathe = shop.lathe().make(1)
    for _ in range(23):
        lathe.change("T1").make(1)
    page.goto(lathe.done().page_of("T1"))
    lives = card(page, "Lives")
    for shown in ("1 to 10 of 24", "11 to 20 of 24"):
        expect(lives).to_contain_text(shown)
        tap(lives, "Next")
    expect(lives.locator(".life-row")).to_have_count(4)
    lives.locator(".life-row").last.click()
    expect(page.locator(".figures")).to_contain_text("≥ 40 s")
    fits(page, "past-edge")
