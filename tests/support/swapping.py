"""A hundred machines that keep cutting while their model is swapped."""

import asyncio
import threading
import time

from msgspec.structs import replace

from edgelife.dataset import Dataset
from edgelife.host.link import link_to
from edgelife_training.models import train_model
from edgelife_training.settings import Settings
from tests.support.floor import Lathe
from tests.support.made_up_lives import LIMIT_UM, made_up_lives
from tests.support.plants import until

MACHINES = [f"lathe{number}" for number in range(100)]
SETTINGS = {
    "machines": {name: {"tools": {"T1": {"model": "turning"}}} for name in MACHINES},
    "kafka": {"partitions": 4},
}


def small_network(kind):
    made_up = made_up_lives(lives=4, rows=30, columns=1)
    dataset = Dataset(replace(made_up.about, columns=("force_rms",)), made_up.lives)
    grid = {"epochs": (2,), "units": (8,), "steps": (4,), "folds": (2,)}
    return train_model(kind, dataset, LIMIT_UM, Settings(features=("force_rms",), grid=grid))


def share_the_work(replicas):
    """Waits until each replica reads half of the partitions."""

    def partitions(replica):
        return replica.get("/metrics").count("edgelife_lag_records{")

    until(lambda: [partitions(each) for each in replicas] == [2, 2], "the replicas to share")


class Cutting:
    """While it is entered, every machine sends a window every `every_s`."""

    def __init__(self, plant, every_s):
        self.lathes = [Lathe(name) for name in MACHINES]
        self.sent_s = {}
        """When the broker had each round of windows, by their `seq`."""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._cut(plant, every_s)])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    async def _cut(self, plant, every_s):
        async with link_to(plant) as link:
            await link.send([lathe.new_edge() for lathe in self.lathes])
            while not await asyncio.to_thread(self._stop.wait, every_s):
                await link.send([lathe.window(120.0) for lathe in self.lathes])
                self.sent_s[self.lathes[0].seq] = time.monotonic()
