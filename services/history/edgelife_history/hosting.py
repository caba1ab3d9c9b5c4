"""History as the store of a consumer: rows and offsets in one SQL transaction."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import chain

from edgelife.host.link import Link
from edgelife.host.pipeline import parcels
from edgelife.host.ports import Checkpoint, Lane, Outputs
from edgelife.topics import DEAD_LETTERS
from edgelife_history.store import History


class HistoryStore:
    checkpoint_s = 0.0

    def __init__(self, history: History, link: Link) -> None:
        self._history, self._link = history, link

    async def restore(self, lanes: Sequence[Lane]) -> Mapping[Lane, Checkpoint]:
        positions = await asyncio.to_thread(self._history.positions)
        return {lane: Checkpoint(positions.get(_name(lane))) for lane in lanes}

    async def write(self, outputs: Outputs, checkpoints: Mapping[Lane, Checkpoint]) -> None:
        if dead := outputs.get(DEAD_LETTERS):
            await self._link.post(parcels({DEAD_LETTERS: dead}))
        positions = {_name(lane): at for lane, (at, _) in checkpoints.items() if at is not None}
        await asyncio.to_thread(self._history.write, chain(*outputs.values()), positions)


def _name(lane: Lane) -> str:
    return f"{lane.topic.name}/{lane.partition}"
