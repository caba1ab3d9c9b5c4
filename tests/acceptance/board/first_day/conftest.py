"""These tests share one plant and one tab. A test that changes anything has its own machine."""

import pytest

from tests.acceptance.board.first_day.shop import first_day
from tests.support.browser import TAPPED_AT, chromium, new_page, watched


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    with first_day(tmp_path_factory.mktemp("first-day")) as shop:
        yield shop


@pytest.fixture(scope="package")
def shared_page():
    with chromium() as browser:
        page = new_page(browser)
        page.add_init_script("localStorage.setItem('edgelife.name', 'night shift')")
        yield page


@pytest.fixture(params=TAPPED_AT)
def page(shared_page, shop, request):
    with watched(shared_page, request.param) as page:
        yield page
    page.unroute_all()
    page.emulate_media(media="screen")
    page.goto(f"{shop.url}/logo.svg")  # which unloads the board, but keeps the browser's process
