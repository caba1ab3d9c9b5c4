from contextlib import closing

import pytest

from edgelife_history.store import History
from tests.support.past import Past, plant_in


@pytest.fixture
def plant(tmp_path, history_settings):
    return plant_in(tmp_path, history=history_settings)


@pytest.fixture
def history(plant):
    with closing(History(plant)) as history:
        yield history


@pytest.fixture
def past(plant):
    return Past(plant)
