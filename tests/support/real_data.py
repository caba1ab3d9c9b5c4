"""Third parties' data, which is not part of the project."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGELIFE_DATA")
    if not folder:
        pytest.skip("set EDGELIFE_DATA to the folder of real data sets (see CONTRIBUTING.md)")
    return Path(folder)
