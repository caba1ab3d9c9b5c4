"""What an adapter gives: the items that a control offers, and then their values."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from edgelife_daq.control.items import Item, Roles, Values


class LinkError(Exception):
    """The control cannot be followed from where it was left. A new link may work."""


class MismatchError(Exception):
    """The plant file is wrong about the control: a name, a login or a certificate."""


class ShownCount(NamedTuple):
    """A life counter as the control shows it."""

    value: float
    unit: Literal["parts", "s"]
    down: bool = False
    limit: float | None = None
    """The whole life. A counter that runs down starts there."""


@dataclass(frozen=True, slots=True)
class TableRow:
    """A tool in the control's tool table."""

    station: str
    sister: str = ""
    """What the `sister` item says while this tool is in use."""
    asset: str = ""
    """Changes when another tool takes this one's place."""
    count: ShownCount | None = None
    wear_offset: float | None = None
    """The sum of its wear offsets' sizes."""
    name: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    changes: list[Values] = field(default_factory=list)
    """In order. Each holds what changed together."""
    table: list[TableRow] | None = None
    """The whole table, when it has been read again."""
    more: bool = False
    """More is waiting, so read again at once."""


@dataclass(frozen=True, slots=True)
class Offer:
    """The items that an adapter would take."""

    name: str
    """The machine, as the control names it."""
    paths: list[Roles]


class Link(Protocol):
    """One connection, made from a `Control`. It only reads.

    Making it, and each method but `close`, takes a few seconds at most, and raises LinkError or
    MismatchError.
    """

    offer: Offer

    def find(self, name: str, key: str | None) -> Item:
        """The item that a user named, or the entry `key` in it. It is reported from then on."""

    def read(self) -> Report:
        """The first report holds every present value, and each later one what has changed."""

    def close(self) -> None: ...
