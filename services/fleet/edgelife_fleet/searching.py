"""Finds rows by what a person types, such as "lathe-17, T7", "T04" or "cnmg"."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from edgelife.tooling.ids import sister_of, station_key, station_of

Row = TypeVar("Row")

_MOST_WORDS = 8


class Described(NamedTuple):
    machine: str
    tool: str = ""
    words: str = ""
    """Anything else to be found by, such as the tool's type."""


def matching(rows: Sequence[Row], search: str, describe: Callable[[Row], Described]) -> list[Row]:
    """The rows that every word matches.

    A word that is the whole name of a machine or a tool means that one alone, so "T1" does not
    find T12. Any other word may stand anywhere.
    """
    words = re.findall(r"[^\s,;]+", search.casefold())[:_MOST_WORDS]
    described = [describe(row) for row in rows] if words else []
    kept: Sequence[int] = range(len(rows))
    for word in words:
        machines = {name for name in {each.machine for each in described} if _is(name, word)}
        tools = {name for name in {each.tool for each in described} if _is_tool(name, word)}
        # A bare number may as well be part of a machine's name, as in "lathe 17".
        anywhere = word.isdigit() or not (machines or tools)
        kept = [
            at
            for at in kept
            if described[at].machine in machines
            or described[at].tool in tools
            or (anywhere and word in " ".join(described[at]).casefold())
        ]
    return [rows[at] for at in kept]


def by_number(name: str) -> list[str]:
    """Sorts names as people count: T4 before T12."""
    return [part.zfill(20) for part in re.split(r"(\d+)", name)]


def _is(name: str, word: str) -> bool:
    return name.casefold() == word


def _is_tool(name: str, word: str) -> bool:
    same_sister = not sister_of(word) or _is(sister_of(name), sister_of(word))
    return bool(name) and same_sister and _station(name) == _station(word)


@lru_cache(4096)
def _station(tool: str) -> str:
    return station_key(station_of(tool))
