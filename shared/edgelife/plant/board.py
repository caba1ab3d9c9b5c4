"""Where the board listens, and who may use it."""

from typing import Literal

from pydantic import Field

from edgelife.plant.hosting import Certified
from edgelife.plant.values import Expanded, Label, Port, Secret, Section

Role = Literal["viewer", "operator"]


class Token(Section):
    name: Label = Field(max_length=64)
    """Recorded with every command that is sent with this token."""
    role: Role = "viewer"
    token: Secret


class Board(Certified):
    host: Expanded = Field("127.0.0.1", min_length=1)
    port: Port = 8400
    tokens: tuple[Token, ...] = Field((), max_length=1000)
    """Without any, the board serves only the computer that it runs on."""
    plain_http: bool = False
    """Allows tokens without a certificate off loopback, as behind a proxy that has one."""
