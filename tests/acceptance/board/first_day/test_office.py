"""Money and models."""

from playwright.sync_api import expect

from edgelife.registry import Registry
from tests.acceptance.board.first_day.shop import control_only
from tests.acceptance.board.first_day.steps import card, tab
from tests.support.browser import fits
from tests.support.floor import force_model
from tests.support.plants import until


def test_money_shows_the_cost_of_a_part_and_the_better_grade(shop, page):
    kind = f"WNMG {len(shop.plant.machines)}"
    costs = {"type": kind, "life_parts": 5, "price": 4, "change_time": "2min", "overrun_cost": 50}
    for grade, lives in {"P25": [5, 6, 5, 4, 5, 5, 6], "P15": [10, 11, 9, 10, 10, 11]}.items():
        lathe = shop.lathe(settings=control_only({"T1": costs | {"grade": grade}}))
        lathe.make(1, {"T1": 30}).change("T1")
        for parts in lives:
            lathe.make(parts, {"T1": 30}).change("T1")
        lathe.done()
    until(lambda: len(shop.read(f"machines/{lathe.name}/lives", tool="T1")) == 8, "history")

    page.goto(shop.url)
    tab(page, "Money")
    expect(card(page, "Which tool types")).to_contain_text("in EUR")
    row = card(page, "Which tool types").locator("tr", has_text=kind)
    # An edge and two minutes at 60 an hour cost 6. The 13 of known age made 97 parts.
    expect(row.locator("[data-name=Spent]")).to_have_text("90.00")
    expect(row.locator("[data-name='Per part']")).to_have_text(f"{13 * 6 / 97:.3f}")
    expect(row.locator("[data-name=Saved]")).to_contain_text(" to ")
    grades = card(page, "Grade against grade").locator("tr", has_text=kind)
    expect(grades.locator("[data-name=Better]")).to_have_text("P15")
    expect(grades.locator("[data-name=Life]")).to_contain_text("% to +")
    fits(page, "money")


def test_the_page_of_models_shows_the_active_one_the_shadow_and_their_scores(shop, page):
    name, registry = f"roughing-{len(shop.plant.machines)}", Registry(shop.plant.models)
    lathe = shop.lathe(settings=control_only({"T1": {"model": name}}))
    scores = {"lives": 12, "cost_per_hour": 4.0, "count_cost_per_hour": 5.0, "life_used": 0.91}
    verdict = "it costs less than the plant's count on 12 lives"
    for _ in range(2):
        registry.publish(name, force_model(), "test", scores, passed=True, verdict=verdict)
    registry.promote(name, "1", "planner")
    registry.put_in_shadow(name, "2", "retrain")
    registry.record_result(name, "1", scores | {"lives": 5, "cost_per_hour": 5.5, "overruns": 1})

    page.goto(f"{shop.url}/#/models?machine={lathe.name}")
    expect(card(page, name)).to_contain_text(f"{lathe.name} T1")
    expect(page.locator("[data-name=State] .tag")).to_have_text(["In shadow", "Active"])
    active = page.locator("tr", has_text="by planner")
    expect(active.locator("[data-name='On past lives']")).to_contain_text(
        "20% cheaper than the count"
    )
    expect(active.locator("[data-name='In use']")).to_contain_text(
        "10% dearer than the count5 lives"
    )
    fits(page, "models")
