import sys

import pytest

from tests.platforms.counterparts import FROM_WHEELS, MADE, ROOT, output_of


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.timeout(1800))  # some build an image or fill a venv first


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    assert MADE.is_dir(), "run `make platforms`"
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", *FROM_WHEELS, "--no-deps", "-w", folder, ROOT)
    (built,) = folder.iterdir()
    return built
