"""Accepts the board's connections, and keeps slow or idle ones from using up the process's files.

In one process the board shares its limit of open files with acquisition. Uvicorn alone would
accept without end, and wait for ever for the rest of a half-sent request.
"""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 400
EXCHANGE_S = 30.0
"""For a request and its reply together, from when the connection opened or last replied."""

_WARN_EVERY_S = 600

log = logging.getLogger(__name__)


class _Http(H11Protocol):
    replied: Callable[[], None]
    closed: asyncio.Event

    def on_response_complete(self) -> None:
        self.replied()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        super().connection_lost(exc)


class Connections:
    def __init__(self, server: uvicorn.Server) -> None:
        self._server = server
        self._open: dict[asyncio.Task[None], None] = {}
        """The one that has gone longest without a reply comes first."""
        self._warned_s = -math.inf

    async def accept(self, listener: socket.socket) -> None:
        """Runs until cancelled. When full, it drops the stalest, so that a tablet still gets in."""
        listener.setblocking(False)
        while True:
            try:
                peer, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError as error:
                self._warn(f"the board could not accept a connection: {error.strerror}")
                await asyncio.sleep(0.1)
                continue
            task = asyncio.create_task(self._attend(peer))
            self._open[task] = None
            task.add_done_callback(self._open.pop)
            await asyncio.sleep(0)  # Accepting does not yield while others are waiting to connect.
            if len(self._open) > MOST_CONNECTIONS:
                self._warn(f"the board has {MOST_CONNECTIONS} connections, and drops the stalest")
                stalest = next(iter(self._open))
                stalest.cancel()
                await asyncio.wait([stalest])

    async def close(self) -> None:
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)

    async def _attend(self, peer: socket.socket) -> None:
        loop, task, config = asyncio.get_running_loop(), asyncio.current_task(), self._server.config
        deadline = asyncio.timeout(EXCHANGE_S)

        def replied() -> None:
            if task in self._open and not deadline.expired() and not http.closed.is_set():
                deadline.reschedule(loop.time() + EXCHANGE_S)
                self._open[task] = self._open.pop(task)

        http = _Http(config, self._server.server_state, {})
        http.replied, http.closed = replied, asyncio.Event()
        with suppress(OSError):  # which covers the deadline, and a failed TLS handshake
            async with deadline:
                transport, _ = await loop.connect_accepted_socket(
                    lambda: http, peer, ssl=config.ssl
                )
                try:
                    await http.closed.wait()
                finally:
                    http.closed.set()
                    transport.abort()

    def _warn(self, text: str) -> None:
        if time.monotonic() - self._warned_s >= _WARN_EVERY_S:
            self._warned_s = time.monotonic()
            log.warning("%s", text)
