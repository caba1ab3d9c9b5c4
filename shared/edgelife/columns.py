"""The names of a window's values, packed so that they cost little beside the values."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec

MAX_COLUMNS = 8192
RISES = ("level_rise", "ripple_rise")
"""The features that set a channel against its signature, as shares above a fresh edge's."""

_Groups = list[tuple[list[str], list[str]]]
_RISE_ENDINGS = tuple(f"_{rise}" for rise in RISES)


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


def channel_names(packed: str) -> set[str]:
    """The channels that the packed columns describe."""
    groups = msgspec.json.decode(packed, type=_Groups)
    return {channel for channels, features in groups if features for channel in channels}


@lru_cache(maxsize=2048)
def sensor_names(packed: str) -> tuple[str, ...]:
    """A live window's sensors, in their order. A table's row has none."""
    groups = msgspec.json.decode(packed, type=_Groups)
    return tuple(groups[0][0]) if groups and groups[0][1] else ()


@lru_cache(maxsize=2048)
def with_rises(packed: str) -> str | None:
    """The columns, followed by each sensor's `RISES`; None if that would be too many."""
    sensors = sensor_names(packed)
    if len(column_names(packed)) + len(sensors) * len(RISES) > MAX_COLUMNS:
        return None
    return pack_columns([*msgspec.json.decode(packed, type=_Groups), (sensors, RISES)])


def channel_of(column: str, channels: Iterable[str]) -> str | None:
    """Given all of a machine's channels, so that `spindle_load_rms` is not laid on `spindle`.

    Letter case never tells columns apart, so a table's `F_RMS` is a live window's `F_rms`.
    """
    owners = (each for each in channels if column.casefold().startswith(f"{each.casefold()}_"))
    return max(owners, key=len, default=None)


def is_rise(column: str) -> bool:
    return column.casefold().endswith(_RISE_ENDINGS)
