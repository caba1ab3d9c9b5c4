"""The evidence behind an alarm, on the one machine that has a sensor."""

import re
import time

from playwright.sync_api import expect

from edgelife.messages import SECOND_NS
from edgelife_daq.simulator import simulate
from tests.acceptance.board.first_day.steps import card, save, tab, tap
from tests.support.browser import fits
from tests.support.production import simulated

CUTS = [
    {"tool": "T1", "length": "4s", "load": 1.2, "shape": "stepped"},
    {"tool": "T1", "length": "2s", "load": 0.6},
    {"tool": "T4", "length": "3s", "load": 0.8},
]


def test_a_breakage_is_shown_against_the_signature_which_can_be_relearned(shop, page):
    settings = simulated(
        {"tools": {"T1": {"life_parts": 40}, "T4": {"life_parts": 80}}, "silent_after": "1d"},
        jobs=[{"name": "O2040", "cuts": CUTS}],
        parts=21,
        scatter=0,
        incidents=[{"kind": "breakage", "part": 20, "tool": "T1", "cut": 1, "at": 0.5}],
    )
    lathe = shop.lathe(settings=settings)
    start_ns = time.time_ns() - 600 * SECOND_NS
    records = list(simulate("machine", shop.plant.machines[lathe.name], start_ns))
    lathe.play(records[: len(records) // 10])
    page.goto(lathe.page_of("T1"))
    expect(card(page, "Load against the signature")).to_contain_text("is being learned")

    lathe.play(records[len(records) // 10 :])
    expect(page.locator(".edge-heading")).to_contain_text("Breakage")
    why = card(page, "Why this alarm?")
    expect(why).to_contain_text(re.compile(r"O2040 \(2 cuts\), the load was \d\d% below"))
    expect(why.get_by_role("img", name="Load in the last part").locator("polyline")).to_have_count(
        2
    )
    assert why.get_by_role("img", name="Load over parts").locator(".speck").count() >= 10
    fits(page, "why")

    tap(page, "False alarm")
    save(page, "It was false", "Alarm marked false")
    tap(card(page, "Load against the signature"), "Relearn")
    save(page, "Relearn", "learning its signature again")
    tab(page, "Alarms")
    expect(page.locator(".event-row", has_text=f"{lathe.name}, T1").first).to_contain_text(
        "Relearn"
    )
