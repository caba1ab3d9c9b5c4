"""What is due, and what happened."""

from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.acceptance.board.first_day.shop import control_only
from tests.acceptance.board.first_day.steps import card, tab, tap
from tests.support.browser import fits

# A part takes 100 s, so by the clock these edges last 20, 50 and 500 minutes.
PROGRAM = {"T1": 50, "T4/A": 30, "T7": 19}
TOOLS = {
    "T7": {"type": "parting", "life_parts": 300},
    "T4": {"type": "CNMG", "life_parts": 30},
    "T1": {"type": "CNMG", "life_parts": 12},
}


def on_the_plants_clock(shop, minutes):
    return f"{datetime.now(shop.plant.timezone) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M}"


def test_the_pick_list_goes_by_the_clock_and_prints(shop, page):
    lathe = shop.lathe(settings=control_only(TOOLS)).make(3, PROGRAM)
    lathe.change("T1").change("T4/A").make(6, PROGRAM).done()
    page.goto(f"{shop.url}/#/?machine={lathe.name}")
    tab(page, "Shift")
    page.get_by_role("textbox", name="Due before").fill(on_the_plants_clock(shop, 58))
    expect(page.locator(".crib li")).to_have_text(["4 ×CNMG"])
    expect(page.locator("tbody td:first-child")).to_contain_text(["T1", "T4/A"])
    expect(page.locator("td[data-name=Edges]")).to_have_text(["3", "1"])
    due = shop.read("due", machine=lathe.name, before=on_the_plants_clock(shop, 58))["rows"][0][
        "due"
    ]
    minutes = (datetime.fromisoformat(due) - datetime.now(shop.plant.timezone)).total_seconds() / 60
    assert minutes == pytest.approx(9, abs=2)
    fits(page, "shift")

    page.emulate_media(media="print")
    expect(page.get_by_text(f"Pick list for {lathe.name}")).to_be_visible()
    expect(page.locator("#top, .toolbar").locator("visible=true")).to_have_count(0)
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 1


def test_what_happened_has_periods_filters_and_pages(shop, page):
    lathe = shop.lathe(settings=control_only(TOOLS)).make(14, PROGRAM)
    for _ in range(55):
        lathe.change("T7").make(1, {"T7": 19})
    page.goto(f"{shop.url}/#/events?machine={lathe.done().name}")
    happened, rows = card(page, "What happened"), page.locator(".event-row")
    tap(page, "Any time")
    page.get_by_label("Kind").select_option("New edge")
    expect(happened).to_contain_text("1 to 50 of 55")
    tap(happened, "Next")
    expect(rows).to_have_count(5)

    page.get_by_label("Kind").select_option("All")
    page.get_by_role("searchbox").fill("t01")
    page.get_by_label("Action").select_option("Raised")
    expect(rows.locator("p")).to_have_text(["Change nowRaised", "Change soonRaised"])
    fits(page, "events")
    page.get_by_label("From").fill(on_the_plants_clock(shop, -10))
    expect(happened).to_contain_text("Nothing was recorded")
    page.get_by_label("From").fill(on_the_plants_clock(shop, -90))
    expect(rows).to_have_count(2)
