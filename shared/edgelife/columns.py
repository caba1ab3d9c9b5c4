"""The names of a window's values, packed so that they cost little beside the values."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec

MAX_COLUMNS = 8192

_Groups = list[tuple[list[str], list[str]]]


def pack_columns(groups: Iterable[tuple[Sequence[str], Sequence[str]]]) -> str:
    """Packs (channels, features) groups, each of which stands for every `<channel>_<feature>`.

    Names run channel by channel. A group with no features stands for its names as they are.
    """
    return msgspec.json.encode(list(groups)).decode()


@lru_cache(maxsize=2048)
def column_names(packed: str) -> tuple[str, ...]:
    """Raises ValueError if `packed` is malformed."""
    groups = msgspec.json.decode(packed, type=_Groups)
    if sum(len(channels) * max(1, len(features)) for channels, features in groups) > MAX_COLUMNS:
        raise ValueError(f"a window may have at most {MAX_COLUMNS} columns")
    return tuple(
        channel + suffix
        for channels, features in groups
        for channel in channels
        for suffix in [f"_{feature}" for feature in features] or [""]
    )


def belongs_to(column: str, channel: str) -> bool:
    """Letter case never tells columns apart, so a table's `F_RMS` is a live window's `F_rms`."""
    return column.casefold().startswith(f"{channel.casefold()}_")
