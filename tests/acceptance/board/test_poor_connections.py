"""The page in Chromium while its server is slow, away or behind, over statuses made by hand."""

import random
import time
from typing import get_args

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edgelife.messages import SECOND_NS, AlarmKind, Interval, Method
from edgelife.units import spoken_duration
from tests.support.browser import fits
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


def test_every_page_copes_without_history_and_loads_nothing_from_elsewhere(hand_fed, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for path, text in {
        "": "Edges by urgency",
        "edge?machine=lathe&tool=T4": "History is away",
        "edge?machine=lathe&tool=T1": "This tool has not cut yet",
        "machines": "Stale for",
        "alarms": "history database is not answering",
        "money": "history database is not answering",
        "models": "No model yet",
        "api": "/api/machines/{machine}/shelve",
    }.items():
        page.goto(f"{hand_fed.url}/#/{path}")
        expect(page.get_by_text(text).first).to_be_visible()
        fits(page, f"away-{path.partition('?')[0]}")
    assert all(url.startswith(hand_fed.url) for url in asked)


def test_the_page_has_words_for_every_method_and_alarm(hand_fed, page):
    edges = [replace(estimate("lathe", each), method=each) for each in get_args(Method)]
    message = "lathe, T4: the load was 650 times its usual level in the third cut. Stop, and look."
    alarms = [alarm(kind, message=message) for kind in get_args(AlarmKind)]
    hand_fed.update(status("lathe", *edges, alarms=alarms))
    page.goto(f"{hand_fed.url}/#/?machine=lathe")
    expect(page.locator(".when small:not(:empty)")).to_have_count(len(edges))
    page.goto(f"{hand_fed.url}/#/alarms")
    expect(page.locator(".alarm", has_text="· raised")).to_have_count(len(get_args(AlarmKind)))
    fits(page, "every-alarm")


def test_the_page_words_every_duration_as_python_does(hand_fed, page):
    chance = random.Random(0)
    seconds = [half / 2 for half in range(16_000)] + [
        chance.lognormvariate(6, 3) for _ in range(2000)
    ]
    page.goto(hand_fed.url)
    said = page.evaluate("async all => all.map((await import('./js/words.js')).duration)", seconds)
    assert said == [spoken_duration(each) for each in seconds]


def test_a_save_cannot_be_cancelled_and_a_slow_one_says_so(hand_fed, page):
    held = []
    page.route("**/new-edge", lambda route: held.append(route))
    page.goto(f"{hand_fed.url}/#/edge?machine=lathe&tool=T4")
    page.get_by_role("button", name="New edge").click()
    page.get_by_label("Worn").check()
    page.get_by_label("Your name").fill("setter")
    page.get_by_role("button", name="Start new edge").click()
    expect(page.get_by_role("button", name="Saving")).to_be_disabled()
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    expect(page.locator("dialog")).to_contain_text("It has been sent, and may still be saved")
    fits(page, "slow-save")
    page.get_by_role("button", name="Hide").click()
    hand_fed.refusal = "that is too long ago"
    held[0].continue_()
    expect(page.get_by_role("status")).to_have_text("New edge: That is too long ago.")


def test_a_server_that_hangs_is_shown_within_three_seconds(hand_fed, page):
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.route("**/api/plant*", lambda route: None)
    with page.expect_request("**/api/plant*"):
        page.goto(hand_fed.url)
    expect(page.get_by_text("Loading")).to_be_visible()
    page.clock.run_for(3000)
    expect(page.get_by_role("alert")).to_contain_text("The board's server is slow")


def test_a_double_tap_acknowledges_once(hand_fed, page):
    page.add_init_script("localStorage.setItem('edgelife.name', 'setter')")
    page.goto(hand_fed.url)
    page.get_by_role("button", name="Acknowledge").evaluate("b => { b.click(); b.click(); }")
    expect(page.get_by_role("status")).to_have_text("Alarm acknowledged.")
    assert len(hand_fed.commands) == 1
