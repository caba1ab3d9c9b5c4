"""Dealing with alarms."""

import pytest
from playwright.sync_api import expect

from tests.acceptance.board.first_day.shop import control_only
from tests.acceptance.board.first_day.steps import card, save, tab, tap
from tests.support.browser import fits

WORN = {"T1": {"life_parts": 4}, "T4": {"life_parts": 4}}
PROGRAM = {"T1": 40, "T4/A": 25}


@pytest.fixture
def lathe(shop):
    return shop.lathe(settings=control_only(WORN)).make(6, PROGRAM).done()


def states(lathe):
    return [each["state"] for each in lathe.shop.read("alarms", machine=lathe.name)["rows"]]


def test_a_shelved_alarm_stays_on_its_machines_page_and_can_be_brought_back(shop, lathe, page):
    page.goto(f"{shop.url}/#/?machine={lathe.name}")
    alarm = page.locator(".alarm", has_text="T1:")
    tap(alarm, "Shelve")
    fits(page, "shelve")
    save(page, "Shelve", "Alarm shelved")
    expect(alarm).to_contain_text("shelved by night shift until")
    tab(page, "Machines")
    expect(page.locator(".machine-row .alarm")).to_contain_text("shelved by night shift")
    tap(alarm, "Unshelve")
    expect(page.get_by_role("status")).to_have_text("The alarm is back.")
    assert states(lathe) == ["unacknowledged"] * 2


def test_quick_taps_on_two_alarms_acknowledge_both(shop, lathe, page):
    page.goto(f"{shop.url}/#/alarms?machine={lathe.name}")
    buttons = page.get_by_role("button", name="Acknowledge")
    expect(buttons).to_have_count(2)
    buttons.evaluate_all("buttons => buttons.forEach(button => button.click())")
    expect(page.locator(".alarm", has_text="acknowledged by night shift")).to_have_count(2)


def test_an_alarm_that_is_marked_false_ends_and_is_recorded(lathe, page):
    page.goto(lathe.page_of("T1"))
    tap(page, "False alarm")
    save(page, "It was false", "Alarm marked false")
    expect(page.locator(".alarm")).to_have_count(0)
    page.goto(f"{lathe.shop.url}/#/alarms?machine={lathe.name}")
    marked = card(page, "Latest events").locator(".event-row", has_text="Marked false")
    expect(marked).to_contain_text("Change nowMarked false by night shift")


def test_alarms_of_a_machine_with_a_long_name_fit_every_page(shop, page):
    name = f"okuma-multus-u4000-building-7-east-gearbox-housings-{len(shop.plant.machines)}"
    lathe = shop.lathe(name, control_only(WORN)).make(6, PROGRAM).done()
    for path in (
        "?",
        "alarms?",
        "machines?",
        "shift?",
        "events?period=all&",
        "edge?tool=T4/A&only=1&",
    ):
        page.goto(f"{shop.url}/#/{path}machine={lathe.name}")
        expect(page.locator("main").get_by_text(name).first).to_be_attached()
        expect(page.get_by_text("Loading")).to_have_count(0)
        fits(page, f"long-{path.partition('?')[0]}")
    tap(page, "New edge")
    fits(page, "new-edge")
