"""Asks the history service's database, without ever holding up the live routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request, Response

from edgelife.archive import Archive
from edgelife.errors import OutageError

ARCHIVE_WAIT_S = 10

# Threads of their own, so that a database that hangs holds up nothing else.
_readers = ThreadPoolExecutor(4, "archive")

Answer = TypeVar("Answer")


@dataclass
class Asking:
    request: Request
    response: Response

    async def __call__(self, query: Callable[[Archive], Answer]) -> Answer:
        answer = asyncio.wrap_future(_readers.submit(query, self.request.app.state.archive))
        try:
            return await asyncio.wait_for(answer, ARCHIVE_WAIT_S)
        except (OutageError, TimeoutError) as error:
            raise HTTPException(503, "the history database is not answering") from error

    async def count(self, query: Callable[[Archive], int]) -> None:
        """For a reply that is a bare list, a header says how many rows there are in all."""
        self.response.headers["X-Total-Count"] = str(await self(query))


Ask = Annotated[Asking, Depends()]
