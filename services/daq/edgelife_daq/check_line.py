"""One line of `edgelife check`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CheckLine:
    subject: str
    text: str
    ok: bool = True
