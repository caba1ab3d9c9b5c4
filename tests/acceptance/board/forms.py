"""The page in Chromium, over statuses made by hand."""

import time
from typing import get_args

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edgelife.messages import SECOND_NS, AlarmKind, Interval, Method
from tests.support.statuses import alarm, estimate, plant_of, served, status


@pytest.fixture
def hand_fed():
    with served(plant_of("lathe", "mill")) as board:
        worn = estimate("lathe", "T4", parts=Interval(14.6, 9.2, 20.9), wear_um=180.0)
        board.update(
            status("lathe", worn, alarms=[alarm("change_now", "T4")]),
            status("mill", estimate("mill", "T1"), time_ns=time.time_ns() - 600 * SECOND_NS),
        )
        yield board


def test_a_slip_of_units_is_caught_and_the_mended_reading_is_sent(hand_fed, page):
    page.goto(f"{hand_fed.url}/#/edge?machine=lathe&tool=T4")
    page.get_by_role("button", name="Inspection").click()
    page.get_by_label("Flute 1").fill("0,18")
    page.get_by_role("button", name="Add flute").click()
    page.get_by_label("Flute 2").fill("0.2")
    page.get_by_label("Taken out").check()
    page.get_by_label("Your name").fill("setter")
    page.get_by_role("button", name="Save inspection").click()
    expect(page.locator("dialog .problem")).to_contain_text("Flute 1: 0.18 µm is too little")
    page.get_by_label("mm", exact=True).check()
    page.get_by_role("button", name="Save inspection").click()
    expect(page.get_by_role("status")).to_have_text("Inspection saved.")
    (sent,) = hand_fed.commands
    assert (sent.flutes_um, sent.removed) == (pytest.approx((180, 200)), True)


def test_a_retry_keeps_its_id_unless_the_chain_refused_it(hand_fed, page):
    page.goto(f"{hand_fed.url}/#/edge?machine=lathe&tool=T4")
    page.get_by_role("button", name="New edge").click()
    page.get_by_label("Chipped").check()
    page.get_by_label("Your name").fill("setter")

    def submit(outcome):
        with page.expect_request("**/new-edge") as sending:
            page.get_by_role("button", name="Start new edge").click()
        expect(page.get_by_text(outcome)).to_be_visible()
        return sending.value.post_data_json["id"]

    hand_fed.log_is_away = True
    first = submit("The log is not answering")
    hand_fed.log_is_away, hand_fed.refusal = False, "that is too long ago"
    second = submit("That is too long ago")
    hand_fed.refusal = ""
    assert first == second != submit("T4 has a new edge")


def test_old_figures_look_old_and_so_does_a_page_that_lost_its_server(hand_fed, page):
    page.goto(hand_fed.url)
    expect(page.locator("a.edge-row", has_text="mill")).to_contain_text("Stale for 1")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    expect(page.locator("a.edge-row", has_text="lathe")).to_contain_text("14 parts9 to 20")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).not_to_contain_text("No connection")


def test_typing_survives_the_live_refresh(hand_fed, page):
    page.goto(hand_fed.url)
    page.get_by_role("searchbox").press_sequentially("mi")
    expect(page.locator("a.edge-row")).to_have_count(1)
    page.keyboard.type("x")
    expect(page.get_by_text("No edge matches")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("mix")


def test_every_page_fits_a_phone_and_loads_nothing_from_elsewhere(hand_fed, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    for path, text in {
        "": "Edges by urgency",
        "edge?machine=lathe&tool=T4": "History is away",
        "edge?machine=lathe&tool=T1": "This tool has not cut yet",
        "machines": "Stale for",
        "alarms": "History is not available",
        "api": "/api/machines/{machine}/shelve",
    }.items():
        page.goto(f"{hand_fed.url}/#/{path}")
        expect(page.get_by_text(text).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert all(url.startswith(hand_fed.url) for url in asked)


def test_the_page_has_words_for_every_method_and_alarm(hand_fed, page):
    edges = [replace(estimate("lathe", each), method=each) for each in get_args(Method)]
    hand_fed.update(status("lathe", *edges, alarms=map(alarm, get_args(AlarmKind))))
    page.goto(f"{hand_fed.url}/#/?machine=lathe")
    expect(page.locator(".when small:not(:empty)")).to_have_count(len(edges))
    page.goto(f"{hand_fed.url}/#/alarms")
    expect(page.locator(".alarm", has_text="· raised")).to_have_count(len(get_args(AlarmKind)))


def test_a_double_tap_acknowledges_once(hand_fed, page):
    page.add_init_script("localStorage.setItem('edgelife.name', 'setter')")
    page.goto(hand_fed.url)
    page.get_by_role("button", name="Acknowledge").evaluate("b => { b.click(); b.click(); }")
    expect(page.get_by_role("status")).to_have_text("Alarm acknowledged.")
    assert len(hand_fed.commands) == 1
