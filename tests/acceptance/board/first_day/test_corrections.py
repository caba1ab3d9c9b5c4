"""People mistype, and change their minds."""

import re

import pytest
from playwright.sync_api import expect

from tests.acceptance.board.first_day.shop import control_only
from tests.acceptance.board.first_day.steps import card, save, tap
from tests.support.browser import fits


@pytest.fixture
def lathe(shop):
    """T1 has had two edges, the first of unknown age."""
    return shop.lathe().make(3).change("T1").make(20).done()


def test_a_reading_is_corrected_and_then_withdrawn(lathe, page):
    page.goto(lathe.page_of("T1"))
    expect(page.locator(".life-row")).to_have_count(2)
    tap(page, "Inspection")
    expect(page.get_by_label(re.compile(r"In use since .*\d\d:\d\d"))).to_be_checked()
    page.get_by_label("Flute 1").fill("252")
    save(page, "Save inspection", "Inspection saved")
    expect(page.locator(".figures")).to_contain_text("252 µm")
    expect(page.locator(".edge-heading")).to_contain_text("Change now")
    expect(page.locator(".inspection-row")).to_contain_text("252 µm")
    fits(page, "edge")

    tap(page, "Correct")
    expect(page.locator("dialog")).to_contain_text("252 µm, by night shift")
    page.get_by_label("Flute 1").fill("52")
    save(page, "Save correction", "Reading corrected")
    expect(page.locator(".inspection-row strong")).to_have_text(["52 µm"])
    expect(page.locator(".edge-heading")).to_contain_text("Good")

    tap(page, "Withdraw")
    save(page, "Withdraw", "Reading withdrawn")
    expect(card(page, "Inspections")).to_contain_text("has not been measured")
    expect(page.locator(".figures")).to_contain_text("Method: fixed count")


def test_mistakes_among_six_flutes_are_blamed_on_the_right_ones(lathe, page):
    page.goto(lathe.page_of("T1"))
    expect(page.locator(".life-row")).to_have_count(2)
    tap(page, "Inspection")
    for number, typed in enumerate(["120", "", "0,18", "", "130", "140000"], 1):
        if number > 1:
            tap(page, "Add flute")
        page.get_by_label(f"Flute {number}").fill(typed)
    tap(page, "Save inspection")
    problems = page.locator("dialog .problem p")
    expect(problems).to_contain_text(["Flute 3: 0.18 µm is too little", "Flute 6: 140 mm is more"])
    fits(page, "six-flutes")

    page.get_by_label("mm", exact=True).check()
    for number, typed in {1: "0.12", 5: ".13", 6: "0,14"}.items():
        page.get_by_label(f"Flute {number}").fill(typed)
    page.get_by_label("Taken out at").check()
    save(page, "Save inspection", "Inspection saved")
    page.locator(".life-row", has_text="Worn").click()
    expect(page.locator(".inspection-row strong")).to_have_text("120 / 180 / 130 / 140 µm")


def test_a_past_edge_without_estimates_keeps_its_chart(shop, page):
    lathe = shop.lathe(settings=control_only({"T1": {}})).make(3, {"T1": 40}).change("T1").done()
    lathe.command("inspection", tool="T1", flutes_um=[180], removed=True)
    page.goto(lathe.page_of("T1"))
    page.locator(".life-row", has_text="Worn").click()
    expect(page.get_by_role("img", name="Flank wear").locator(".diamond")).to_have_count(1)
    expect(card(page, "Remaining life")).to_contain_text("No estimates are kept for this edge")


def test_an_undo_names_its_change_and_touches_no_other(lathe, page):
    page.goto(lathe.page_of("T1"))
    expect(page.locator(".life-row")).to_have_count(2)
    tap(page, "Undo last change")
    expect(page.locator("dialog")).to_contain_text(
        re.compile(r"change of .*\d\d:\d\d.*had cut 2 min")
    )
    lathe.command("new-edge", tool="T1", reason="chipped", id="meanwhile")
    tap(page, "Undo the change")
    expect(page.locator("dialog .problem")).not_to_be_empty()
    assert lathe.edge("T1")["id"] == "meanwhile"

    tap(page, "Cancel")
    expect(page.locator(".life-row")).to_have_count(3)
    tap(page, "Undo last change")
    save(page, "Undo the change", "is undone")
    expect(page.locator(".life-row")).to_have_count(2)
    page.goto(f"{lathe.page_of('T1')}&edge=meanwhile")
    expect(page.get_by_text("This edge never went in")).to_be_visible()


def test_two_people_who_declare_one_change_make_one_edge(lathe, page):
    page.goto(lathe.page_of("T4/A"))
    tap(page, "New edge")
    page.get_by_label("Worn").check()
    lathe.command("new-edge", tool="T4/A", reason="worn", id="first")
    save(page, "Start new edge", "already")
    expect(page.locator(".life-row")).to_contain_text(["In use", "Worn"])
    assert lathe.edge("T4/A")["id"] == "first"


def test_a_form_that_is_changed_after_a_lost_reply_is_not_called_saved(lathe, page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.goto(lathe.page_of("T1"))
    tap(page, "Inspection")
    page.get_by_label("Flute 1").fill("130")
    page.get_by_label("minutes ago").fill("2")
    for _ in range(2):
        page.route("**/inspection", lose_the_reply, times=1)
        with page.expect_event("requestfailed"):
            tap(page, "Save inspection")
        expect(page.locator("dialog .problem")).to_contain_text("not answering")
    page.get_by_label("Flute 1").fill("103")
    with page.expect_response("**/inspection") as answer:
        tap(page, "Save inspection")
    assert answer.value.status == 409
    expect(page.locator(".inspection-row strong")).to_have_text(["130 µm"])


@pytest.mark.parametrize(
    ("origin", "said"), [("control", "The control reported"), ("signals", "inferred")]
)
def test_a_change_that_no_person_declared_says_so_and_asks_why(shop, page, origin, said):
    lathe = shop.lathe().make(3).change("T1", "not_given", origin).make(1).done()
    page.goto(lathe.page_of("T1"))
    expect(page.locator(".told")).to_contain_text(said)
    expect(page.locator(".life-row")).to_contain_text(["In use", "Not given"])
    fits(page, f"told-{origin}")
    tap(page, "Give reason")
    page.get_by_label("Chipped").check()
    save(page, "Save reason", "Reason saved")
    expect(page.locator(".life-row")).to_contain_text(["In use", "Chipped"])
    expect(page.locator(".told")).to_have_count(0)


def test_going_back_closes_a_form(shop, lathe, page):
    page.goto(f"{shop.url}/#/?machine={lathe.name}")
    page.locator("a.edge-row").first.click()
    tap(page, "New edge")
    expect(page.locator("dialog")).to_be_visible()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
