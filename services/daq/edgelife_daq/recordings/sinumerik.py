"""A capture by SINUMERIK Edge: JSON, with a row of drive signals for each control cycle."""

import gzip
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from edgelife.errors import UserError
from edgelife_daq.recordings.contents import Contents, Group, Piece

MAX_BYTES = 10**9
_COUNTER = "CYCLE"


class _Signal(msgspec.Struct, rename="pascal"):
    name: str


class _Header(msgspec.Struct):
    signals: list[_Signal] = msgspec.field(name="SignalListHFData")
    cycle_ms: float = msgspec.field(name="CycleTimeMs")


class _Message(msgspec.Struct):
    """Most hold rows. The others tell of blocks, calls and slow values."""

    rows: msgspec.Raw = msgspec.field(name="HFData", default=msgspec.Raw(b"[]"))


class _Capture(msgspec.Struct, rename="pascal"):
    header: _Header
    payload: list[_Message]


def read(path: Path) -> Contents:
    """While its trigger is off the capture pauses, and the cycle counter shows for how long."""
    capture = _decode(path)
    names = [signal.name for signal in capture.header.signals]
    parts = (
        msgspec.json.decode(each.rows, type=list[list[float | None]]) for each in capture.payload
    )
    rows = np.concatenate([np.empty((0, len(names))), *(np.array(p, float) for p in parts if p)])
    pauses = {}
    if _COUNTER in names:
        steps = np.diff(rows[:, names.index(_COUNTER)])
        for at in np.flatnonzero(steps != 1).tolist():
            if not steps[at] > 1:
                raise UserError(f"{path}: {_COUNTER} restarts at sample {at + 2:,}; split it there")
            pauses[at + 1] = int(steps[at]) - 1
    signals = [at for at, name in enumerate(names) if name != _COUNTER]

    def pieces(columns: Sequence[int], step: int) -> Iterator[Piece]:
        for start in range(0, len(rows), step):
            yield [rows[start : start + step, signals[column]] for column in columns]

    about = [names[at] for at in signals], [""] * len(signals), 1000 / capture.header.cycle_ms
    return Contents([Group(*about, len(rows), pieces, pauses=pauses)])


def _decode(path: Path) -> _Capture:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} holds over {MAX_BYTES / 1e9:g} GB of JSON; capture less at a time")
    try:
        return msgspec.json.decode(content.decode("utf-8-sig"), type=_Capture)
    except msgspec.ValidationError as fault:
        raise UserError(
            f"{path} is not a SINUMERIK Edge capture ({fault}); save other data as CSV"
        ) from None
