"""Keeps a service going through outages, and tells supervisors and Prometheus how it is."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from edgelife.errors import OutageError, UserError
from edgelife.host import metrics

log = logging.getLogger(__name__)

_STUCK_S = 120.0
_LONGEST_BACKOFF_S = 4.0

_beats: dict[str, tuple[float, bool]] = {}


def beat(service: str, *, ready: bool = True) -> None:
    """Called from a service's own loop, so that a hung loop shows as dead."""
    if service not in _beats or _beats[service][1] != ready:
        metrics.declare(service)
        metrics.READY.labels(service).set(ready)
        if ready:
            log.info("%s is ready", service)
    _beats[service] = time.monotonic(), ready


def retire(service: str) -> None:
    """The service has finished its work, and will not beat again."""
    _beats.pop(service, None)


async def pause(stop: asyncio.Event, seconds: float) -> None:
    """Sleeps, but no longer than until the event is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await stop.wait()


async def through_outages(
    service: str, attempt: Callable[[], Awaitable[None]], stop: asyncio.Event
) -> None:
    """Runs `attempt` again after each outage. It must start from what is saved, every time."""
    backoff_s = 0.0
    while not stop.is_set():
        beat(service, ready=False)
        try:
            await attempt()
            break
        except OutageError as outage:
            was_ready = _beats[service][1]
            beat(service, ready=False)
            metrics.OUTAGES.labels(service).inc()
            backoff_s = 0.25 if was_ready else min(2 * backoff_s + 0.25, _LONGEST_BACKOFF_S)
            log.warning("%s is waiting: %s", service, outage)
            await pause(stop, backoff_s)
    retire(service)


@contextmanager
def served(host: str, port: int) -> Iterator[None]:
    """Serves /metrics, /healthz (no loop is stuck) and /readyz (nothing is being waited for)."""
    try:
        server = make_server(host, port, _answer, ThreadingWSGIServer, _QuietHandler)
    except OSError as error:
        raise UserError(
            f"cannot serve metrics on {host}:{port}: {error.strerror}; "
            "choose another with --metrics-port, or 0 for any"
        ) from error
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    log.info("metrics are at http://%s:%d/metrics", host, server.server_port)
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


_metrics_app = make_wsgi_app()


def _answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
    path, beats = environ["PATH_INFO"], dict(_beats)
    if path == "/metrics":
        page: Iterable[bytes] = _metrics_app(environ, start)
        return page
    if path == "/healthz":
        failing = [name for name, (at_s, _) in beats.items() if time.monotonic() > at_s + _STUCK_S]
    elif path == "/readyz":
        failing = [name for name, (_, ready) in beats.items() if not ready] if beats else ["start"]
    else:
        start("404 Not Found", [])
        return []
    start("503 Service Unavailable" if failing else "200 OK", [("Content-Type", "text/plain")])
    return [f"failing: {', '.join(failing)}\n".encode() if failing else b"ok\n"]


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object, **__: object) -> None:
        """A line for every scrape would bury the log."""
