"""Where the board listens, and who may use it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from edgelife.plant.values import Expanded, Label, LocalPath, Port, Secret, Section

Role = Literal["viewer", "operator"]


class Token(Section):
    name: Label = Field(max_length=64)
    """Recorded with every command that is sent with this token."""
    role: Role = "viewer"
    token: Secret


class Board(Section):
    host: Expanded = Field("127.0.0.1", min_length=1)
    port: Port = 8400
    tokens: tuple[Token, ...] = Field((), max_length=1000)
    """Without any, the board serves only the computer that it runs on."""
    certificate: LocalPath | None = None
    key: LocalPath | None = None

    @model_validator(mode="after")
    def _key_has_its_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("a key needs its certificate")
        return self
