"""What all records share."""

from typing import Annotated

from msgspec import Meta, Struct

SECOND_NS = 1_000_000_000
TICK_S = 3.0

Name = Annotated[str, Meta(max_length=200)]
Count = Annotated[int, Meta(ge=0, lt=2**62)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Finite = Annotated[float, Meta(ge=-1e30, le=1e30)]


class Value(Struct, frozen=True, array_like=True, gc=False):
    """A part of a record."""


class Record(Value, frozen=True, tag=True):
    """One entry in a machine's log.

    `seq` rises along the log, so that a reader drops a repeat by remembering one number. Sources
    leave it at 0 for the daq service to fill. `time_ns` is host time, in UTC since the epoch.
    """

    machine: Name
    seq: Count
    time_ns: Count


def next_seq(previous: int, cause: int) -> int:
    """Numbers an output, given the last one and the number of the input that caused it.

    The daq service's `cause` is the clock, in microseconds. Following it keeps numbers rising
    even when a stage has lost its state or moved to another computer; a plain counter would
    start again, and everything downstream would be dropped as a repeat.
    """
    return previous + 1 if previous >= cause else cause


class Tick(Record, frozen=True, tag="Tick"):
    """Time passing, as an entry in the log, so that timers fire alike in every replay."""


class Lost(Record, frozen=True, tag="Lost"):
    """From a host to its stage: records before `time_ns` were deleted before they were read."""


class DeadLetter(Record, frozen=True, tag="DeadLetter"):
    """A record that `stage` could not use, exactly as it arrived on `topic`."""

    stage: str
    topic: str
    reason: str
    payload: bytes
