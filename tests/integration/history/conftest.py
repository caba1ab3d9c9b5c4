import asyncio
from contextlib import closing

import pytest

from edgelife_history.chores import chores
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


def run_chores(history, plant, until, replicas=1):
    async def run():
        tasks = [asyncio.create_task(chores(history, plant)) for _ in range(replicas)]
        async with asyncio.timeout(60):
            while not until():
                for ended in (await asyncio.wait(tasks, timeout=0.05))[0]:
                    ended.result()

    asyncio.run(run())
