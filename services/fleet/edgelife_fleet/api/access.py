"""Who is asking, and whether another web site put them up to it.

Tokens travel in a header that only the board's own script adds, never in a cookie, so a browser
lends them to no other site. Without tokens, the Host header must name this computer: a page that
points its own domain at 127.0.0.1 would otherwise count as the board's origin.
"""

import hashlib
import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from edgelife.errors import UserError
from edgelife.plant.board import Board, Role, Token
from edgelife.plant.values import is_loopback

SHORTEST_TOKEN = 16

_bearer = HTTPBearer(auto_error=False, description="One of `board.tokens` in the plant file.")


@dataclass(frozen=True)
class Caller:
    name: str | None
    """None on a board without tokens."""
    role: Role


class Access:
    def __init__(self, board: Board) -> None:
        """Raises UserError for settings that would let strangers in."""
        if not board.tokens and not is_loopback(board.host):
            raise UserError(
                f"board.host is {board.host}, which other computers can reach, but the plant file "
                "has no board.tokens; add some, or listen on 127.0.0.1"
            )
        self._callers = _callers_by_digest(board.tokens)

    def admit(self, request: Request, token: str | None) -> Caller:
        if _is_cross_site(request):
            raise HTTPException(403, "requests from other web sites are refused")
        if not self._callers:
            if not is_loopback(_host_name(request)):
                raise HTTPException(403, "without board.tokens, the Host must be localhost")
            return Caller(None, "operator")
        offered = _digest(token or "")
        for digest, caller in self._callers.items():
            if hmac.compare_digest(digest, offered):
                return caller
        cause = "this token is not known" if token else "send `Authorization: Bearer TOKEN`"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


async def admitted(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Caller:
    access: Access = request.app.state.access
    return access.admit(request, bearer.credentials if bearer else None)


Reader = Annotated[Caller, Depends(admitted)]


async def _operator(caller: Reader) -> Caller:
    if caller.role != "operator":
        raise HTTPException(403, f"{caller.name} is a viewer; only operators may send commands")
    return caller


Operator = Annotated[Caller, Depends(_operator)]


def _host_name(request: Request) -> str:
    return re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]")


def _is_cross_site(request: Request) -> bool:
    # Browsers send Sec-Fetch-Site only over HTTPS and to localhost.
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _callers_by_digest(tokens: Sequence[Token]) -> dict[bytes, Caller]:
    callers: dict[bytes, Caller] = {}
    for each in tokens:
        secret = each.token.reveal().strip()
        if not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", secret):
            raise UserError(
                f"board.tokens: {each.token.root}, the token of {each.name}, needs at least "
                f"{SHORTEST_TOKEN} ASCII characters and no spaces; try `openssl rand -hex 16`"
            )
        if twin := callers.get(_digest(secret)):
            raise UserError(f"board.tokens: {twin.name} and {each.name} need different tokens")
        callers[_digest(secret)] = Caller(each.name, each.role)
    return callers


def _digest(token: str) -> bytes:
    """Digests all have one length, so comparing them gives away not even a token's length."""
    return hashlib.sha256(token.encode()).digest()
