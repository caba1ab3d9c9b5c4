"""Where the past is kept, who is told of events, and the shifts that reports follow."""

import re
from datetime import time
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, get_args
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from edgelife.messages import AlarmAction, AlarmKind, NoticeKind
from edgelife.plant.values import DurationS, Expanded, Identifier, Secret, Section, revealed

_DAY_S = 86_400.0
_EVENT_TYPES = [
    *(f"{kind}.{action}" for kind in get_args(AlarmKind) for action in get_args(AlarmAction)),
    *(f"{kind}.noted" for kind in get_args(NoticeKind)),
]
# `edge_changed` is a question for the operator, and no work for anyone else.
_CALLS_FOR_WORK = tuple(f"{kind}.raised" for kind in get_args(AlarmKind) if kind != "edge_changed")


def _event_pattern(text: str) -> str:
    pattern = text.removeprefix("edgelife.")
    if not any(fnmatchcase(each, pattern) for each in _EVENT_TYPES):
        raise ValueError(
            f"no event is of the type {text!r}; write, for example, change_now.raised, "
            "'breakage.*' or '*'"
        )
    return pattern


def _clock_time(text: object) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(text))
    if not found:
        raise ValueError(f"{text!r} is not the time at which a shift starts, such as 06:00")
    return time(int(found[1]), int(found[2]))


Shifts = Annotated[
    tuple[Annotated[time, BeforeValidator(_clock_time)], ...], Field(min_length=1, max_length=24)
]
"""When each shift starts, on the plant's clocks."""
THREE_SHIFTS = (time(6), time(14), time(22))


class Webhook(Section):
    url: Annotated[str, Field(pattern=r"^(https?://[^\s/]\S*|\$\{\w+\}\S*)$")]
    """`${NAME}` may stand for all of it, or for a part such as a token."""
    secret: Secret
    events: tuple[Annotated[str, AfterValidator(_event_pattern)], ...] = _CALLS_FOR_WORK
    replays: bool = False

    def wants(self, event_type: str, replay: bool) -> bool:
        allowed = self.replays or not replay
        return allowed and any(fnmatchcase(event_type, pattern) for pattern in self.events)

    def address(self) -> str:
        return revealed(self.url)


class History(Section):
    url: Expanded | None = None
    """By default, a SQLite file in the plant's state folder."""
    password: Secret | None = None
    keep_windows_s: DurationS = Field(90 * _DAY_S, alias="keep_windows")
    keep_estimates_s: DurationS = Field(30 * _DAY_S, alias="keep_estimates")
    webhooks: dict[Identifier, Webhook] = Field({}, max_length=32)

    @field_validator("url")
    @classmethod
    def _names_a_database(cls, url: str, info: ValidationInfo) -> str:
        if url.startswith("sqlite:///"):
            folder: Path = (info.context or {}).get("folder", Path.cwd())
            return f"sqlite:///{folder / url.removeprefix('sqlite:///')}"
        parts = urlsplit(url)
        if parts.scheme not in ("postgres", "postgresql", "postgresql+psycopg") or parts.port == 0:
            raise ValueError("write postgresql://USER@HOST/DATABASE or sqlite:///FILE")
        if parts.password or "password" in parse_qs(parts.query):
            raise ValueError("leave the password out, and add `password: ${NAME_OF_VARIABLE}`")
        return url
