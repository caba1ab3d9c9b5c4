"""Puts the routes and the board's files together, behind the limits that all of them share."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edgelife.archive import Archive
from edgelife_fleet.api import (
    commands,
    dispatch,
    live,
    models,
    money,
    past,
    shift,
    tool_import,
    tools,
)
from edgelife_fleet.api.access import Access, admitted
from edgelife_fleet.api.replies import Mistake, Refusal
from edgelife_fleet.view import PlantView

MAX_BODY_BYTES = 16_384
MAX_SHEET_BYTES = 5_000_000

_MISTAKES_NAMED = 6
_BOARD = Path(__file__).parent.parent / "board"
_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

# Windows may know scripts as plain text, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


def build_app(view: PlantView, send: dispatch.Send, archive: Archive) -> FastAPI:
    """Raises UserError for board settings that are unsafe."""
    app = FastAPI(
        title="edgelife",
        version=version("edgelife"),
        summary="Remaining life of every cutting edge, and what operators tell the chain.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # These two pages load their scripts from the internet.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _name_the_mistakes},
    )
    app.state.access = Access(view.plant.board)
    app.state.view, app.state.send, app.state.archive = view, send, archive
    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(admitted)],
        responses={"4XX": {"model": Refusal, "description": "Refused."}},
    )
    for routes in (live, shift, past, tools, tool_import, money, models, commands):
        api.include_router(routes.router)
    app.include_router(api)
    app.mount("/", StaticFiles(directory=_BOARD, html=True))
    app.add_middleware(_Guard)
    return app


class _Guard:
    """Stops reading a body that is too long or of the wrong type, and adds the safety headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body_bytes, most_bytes, wanted = 0, MAX_BODY_BYTES, "application/json"
        if scope.get("path") == f"/api{tool_import.PATH}":
            most_bytes, wanted = MAX_SHEET_BYTES, "application/octet-stream"

        async def receive_within_limits() -> Message:
            nonlocal body_bytes
            # A form on another site can post neither of these types.
            if not Headers(scope=scope).get("content-type", "").lower().startswith(wanted):
                raise HTTPException(415, f"send the body with `Content-Type: {wanted}`")
            message = await receive()
            body_bytes += len(message.get("body", b""))
            if body_bytes > most_bytes:
                raise HTTPException(413, f"the body is over the limit of {most_bytes} bytes")
            return message

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        posted = scope.get("method") == "POST"
        await self._app(scope, receive_within_limits if posted else receive, send_safely)


async def _name_the_mistakes(request: Request, error: RequestValidationError) -> JSONResponse:
    mistakes = []
    for each in error.errors()[:_MISTAKES_NAMED]:
        place = ".".join(map(str, each["loc"][1:] or each["loc"]))[:100]
        if each["type"] == "json_invalid":
            mistakes.append(Mistake(field="body", cause=f"not valid JSON at character {place}"))
        else:
            mistakes.append(Mistake(field=place, cause=each["msg"].removeprefix("Value error, ")))
    detail = "; ".join(f"{each.field}: {each.cause}" for each in mistakes)
    return JSONResponse(Refusal(detail=detail, mistakes=mistakes).model_dump(), 422)
