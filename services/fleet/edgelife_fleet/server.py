"""Serves the board and the API over HTTP or HTTPS."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from prometheus_client import REGISTRY

from edgelife.archive import Archive
from edgelife.errors import UserError
from edgelife.plant import Plant
from edgelife.plant.board import Board
from edgelife.plant.values import is_loopback
from edgelife_fleet.api.app import build_app
from edgelife_fleet.api.dispatch import Send
from edgelife_fleet.connections import Connections
from edgelife_fleet.gauges import ToolGauges
from edgelife_fleet.view import PlantView

log = logging.getLogger(__name__)


async def serve(plant: Plant, view: PlantView, send: Send, archive: Archive) -> None:
    """Raises UserError for a busy port or an unsafe setting."""
    server = _Server(configure(plant.board, build_app(view, send, archive)))
    with _listen(plant.board) as listener, _gauges_offered(view):
        log.info("the board is at %s", address(plant.board, listener.getsockname()[1]))
        serving = asyncio.create_task(server.serve(sockets=[]))
        connections = Connections(server)
        try:
            await connections.accept(listener)
        finally:
            server.should_exit = True
            await serving
            await connections.close()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the host, which has more than the board to stop."""
        yield


def configure(board: Board, app: FastAPI) -> uvicorn.Config:
    if not (is_loopback(board.host) or board.certificate or board.plain_http):
        raise UserError(
            "the board's tokens would cross the network in the clear; set board.certificate and "
            "board.key, or board.plain_http if something else protects the connection"
        )
    config = uvicorn.Config(
        app,
        ssl_certfile=board.certificate,
        ssl_keyfile=board.key,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",  # Its warning for each malformed request could fill the log.
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise UserError(
            f"cannot use board.certificate {board.certificate} with its key: {error.strerror}; "
            "both must be PEM files"
        ) from error
    return config


def _listen(board: Board) -> socket.socket:
    family = socket.AF_INET6 if ":" in board.host else socket.AF_INET
    try:
        listener = socket.create_server((board.host, board.port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(
            f"the board cannot listen on {board.host}, port {board.port}: {error.strerror}; "
            "stop what is using it, or change board.host or board.port in the plant file"
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms for its head's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(board: Board, port: int) -> str:
    host = socket.gethostname() if board.host in ("0.0.0.0", "::") else board.host
    scheme = "https" if board.certificate else "http"
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


@contextmanager
def _gauges_offered(view: PlantView) -> Iterator[None]:
    gauges = ToolGauges(view)
    REGISTRY.register(gauges)
    try:
        yield
    finally:
        REGISTRY.unregister(gauges)
