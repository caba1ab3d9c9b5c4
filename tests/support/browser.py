"""A real Chromium, at the sizes of a phone and a tablet."""

import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SIZES = {"phone": (390, 844), "upright": (768, 1024), "wide": (1024, 768)}
# `fits` looks at every size in any case. With this set, every tap is made at each of them too.
TAPPED_AT = list(SIZES) if os.environ.get("EDGELIFE_EVERY_SIZE") else ["phone"]
PATIENCE_MS = int(os.environ.get("EDGELIFE_PATIENCE_MS", 90_000))
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_MISFITS = Path(__file__).with_name("misfits.js").read_text()


def fits(page, name):
    """Everything is on the screen at each size. EDGELIFE_SCREENSHOTS may name a folder."""
    before = page.viewport_size
    for size, (width, height) in SIZES.items():
        page.set_viewport_size({"width": width, "height": height})
        if folder := os.environ.get("EDGELIFE_SCREENSHOTS"):
            whole = not page.locator("dialog").count()
            page.screenshot(path=f"{folder}/{name}-{size}.png", full_page=whole)
        assert page.evaluate(_MISFITS) == [], f"{name} at {width}×{height}"
    page.set_viewport_size(before)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("install Chromium, and put `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def new_page(browser):
    """In a time zone that no plant in the tests is in."""
    page = browser.new_page(timezone_id="Pacific/Auckland", ignore_https_errors=True)
    page.set_default_timeout(PATIENCE_MS)
    return page


@contextmanager
def watched(page, size):
    """Fails the test on a script error, or on anything that the page's own policy forbids."""
    faults = []

    def note(line):
        if "Security Policy" in line.text:
            faults.append(line.text)

    def fail(error):
        faults.append(error)

    page.set_viewport_size(dict(zip(("width", "height"), SIZES[size], strict=True)))
    page.on("pageerror", fail)
    page.on("console", note)
    yield page
    page.remove_listener("pageerror", fail)
    page.remove_listener("console", note)
    assert not faults


@pytest.fixture(params=TAPPED_AT)
def page(browser, request):
    with closing(new_page(browser)) as page, watched(page, request.param):
        yield page
