"""Follows every machine's status, and serves the board, the API and the tool gauges from it."""

import asyncio
from collections.abc import Iterable
from typing import cast

from fastapi import FastAPI

from edgelife.archive import Archive
from edgelife.host import health
from edgelife.host.process import Process
from edgelife.messages import Record, Status
from edgelife.plant.board import Board
from edgelife.topics import STATUS
from edgelife_fleet.api.access import Access
from edgelife_fleet.server import address, configure, serve
from edgelife_fleet.view import PlantView


async def start(process: Process, archive: Archive) -> None:
    plant, link = process.plant, process.link
    view = PlantView(plant)
    if plant.kafka:
        from edgelife_fleet.follow import follow  # needs the "fleet" extra

        process.supervisor.chore(follow(plant, view))
    else:
        _follow_locally(process, view)
    process.supervisor.chore(serve(plant, view, link.send, archive))


def _follow_locally(process: Process, view: PlantView) -> None:
    ours = asyncio.Event()

    def show(statuses: Iterable[Record]) -> None:
        for status in statuses:
            view.update(cast(Status, status))

    async def read_until_the_chain_is_ours() -> None:
        while not ours.is_set():
            show((await process.link.statuses()).values())
            await health.pause(ours, 1)

    process.listeners += [lambda _: ours.set(), lambda outputs: show(outputs.get(STATUS, ()))]
    process.supervisor.chore(read_until_the_chain_is_ours())


def try_board(board: Board) -> str:
    """Raises what `serve` would, except for a busy port: the board may well be running."""
    Access(board)
    configure(board, FastAPI())
    admitted = "those with a token" if board.tokens else "this computer alone"
    return f"it will be at {address(board, board.port)}, for {admitted}"
