"""What a person does at the board."""

from playwright.sync_api import expect


def tap(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def save(page, action, said):
    tap(page.locator("dialog"), action)
    expect(page.get_by_role("status")).to_contain_text(said)
    expect(page.locator("dialog")).to_have_count(0)


def card(page, title):
    return page.get_by_role("region", name=title)


def tab(page, name):
    page.locator("#top nav").get_by_role("link", name=name).click()
