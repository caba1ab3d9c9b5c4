"""Third parties' data, which is not part of the project."""

import os
from pathlib import Path

import pytest

from edgelife_training.importing.phm2010 import import_phm2010
from edgelife_training.importing.vicomtech import import_vicomtech


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGELIFE_DATA")
    if not folder:
        pytest.skip("set EDGELIFE_DATA to the folder of real data sets (see CONTRIBUTING.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def turning(real_data):
    return import_vicomtech(real_data / "turning")


@pytest.fixture(scope="session")
def phm(real_data):
    return import_phm2010(real_data / "phm2010")
