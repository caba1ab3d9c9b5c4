"""These tests share one plant and one browser. A test that changes anything has its own machine."""

import pytest

from tests.acceptance.board.first_day.shop import first_day
from tests.support.browser import chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    with first_day(tmp_path_factory.mktemp("first-day")) as shop:
        yield shop


@pytest.fixture
def page(page):
    page.add_init_script("localStorage.setItem('edgelife.name', 'night shift')")
    return page
