"""Brings a machine's saved state from each earlier version to the next."""

from typing import Any

_LEARNED = 4


def from_version_1(state: list[Any]) -> list[Any]:
    """The place in the signals is kept. Idle levels are learned again, within a cut or two."""
    input_seq = state[0]
    feeders = [[{0: input_seq}]]
    return [state[:_LEARNED], feeders]
