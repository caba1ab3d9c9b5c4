"""History as the store of a Kafka consumer: rows and offsets in one SQL transaction."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import chain

from edgelife.host.kafka import Publisher
from edgelife.host.pipeline import parcels
from edgelife.host.ports import Checkpoint, Lane, Outputs
from edgelife.topics import DEAD_LETTERS, ESTIMATES, EVENTS, PREDICTIONS
from edgelife_history.store import History

READS = (PREDICTIONS, ESTIMATES, EVENTS)


class HistoryStore:
    checkpoint_s = 0.0

    def __init__(self, history: History, publisher: Publisher) -> None:
        self._history, self._publisher = history, publisher

    async def restore(self, lanes: Sequence[Lane]) -> Mapping[Lane, Checkpoint]:
        positions = await asyncio.to_thread(self._history.positions)
        return {lane: Checkpoint(positions.get(_name(lane))) for lane in lanes}

    async def write(self, outputs: Outputs, checkpoints: Mapping[Lane, Checkpoint]) -> None:
        if dead := outputs.get(DEAD_LETTERS):
            await self._publisher.send(parcels({DEAD_LETTERS: dead}))
        positions = {_name(lane): at for lane, (at, _) in checkpoints.items() if at is not None}
        await asyncio.to_thread(self._history.write, chain(*outputs.values()), positions)


def _name(lane: Lane) -> str:
    return f"{lane.topic.name}/{lane.partition}"
