"""Third parties' data, which is not part of the project.

Each importer is imported by its fixture, so that other tests do not wait for numba and polars.
"""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGELIFE_DATA")
    if not folder:
        pytest.skip("set EDGELIFE_DATA to the folder of real data sets (see CONTRIBUTING.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def turning(real_data):
    from edgelife_training.importing.vicomtech import import_vicomtech

    return import_vicomtech(real_data / "turning")


@pytest.fixture(scope="session")
def phm(real_data):
    from edgelife_training.importing.phm2010 import import_phm2010

    return import_phm2010(real_data / "phm2010")


@pytest.fixture(scope="session")
def nasa(real_data):
    from edgelife_training.importing.nasa import import_nasa

    return import_nasa(real_data / "nasa_mill")
