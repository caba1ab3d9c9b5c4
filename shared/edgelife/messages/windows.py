"""What the features service puts on `windows`."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from edgelife.columns import column_names
from edgelife.messages.record import Count, Finite, Name, Record, Seconds, Value

Fault = Literal["missing", "dead", "non_finite", "absurd", "clipped"]
LONGEST_CUT_S = 30.0
"""An engagement that goes on is reported as a cut of this length, then in short sections."""


class Cut(Value, frozen=True):
    """A piece of one engagement of the edge: as much of it as has been found since the last."""

    at_s: Seconds
    """How long the cut had lasted before this piece; 0 if it begins here."""
    length_s: Seconds
    ended: bool
    """A cut that is broken off by a tool change or a gap has no piece that says so."""
    load: bytes = b""
    """Little-endian float32: the load above idle, at equal steps of about 50 ms."""
    channels: bytes = b""
    """Little-endian float32: the level and the ripple of each of the window's sensors."""
    after_s: Seconds = 0.0
    """The time in air before the cut began, since the last cut or tool change."""
    fed: bool = False
    """The control's feed flag marks this cut, so it may have no load."""
    block: Count = 0
    """A checksum of the program's line, or 0 if the control gives none."""
    parts: Count | None = None
    """The part counter as the piece began."""
    faintest: Finite = 0.0
    """The least load that can be told from idle."""
    surged: bool = False
    """The spindle seemed to change speed under the flag, and that load has been left out."""
    refresh_s: Seconds = 0.0
    """How long the load holds each value, as a control's does. Times are known no closer."""
    idle: Finite = 0.0
    """The size of the idle level that the load is measured from, in a cut's first piece."""

    def __post_init__(self) -> None:
        if len(self.load) % 4 or len(self.channels) % 8:
            raise ValueError("a cut's values are cut off")


class Window(Record, frozen=True, tag="Window"):
    """The features of one window, from `start_ns` to `time_ns`, in cut or in air."""

    start_ns: Count
    tool: Name
    """As the control names it; empty if nothing does."""
    cut_s: Seconds
    """The age that this window adds to the edge: 0 in air, and at most one hop when live."""
    steady: bool
    """In cut throughout, with no entry or exit. Only steady windows reach a model."""
    columns: str
    """The names of the values, packed by `edgelife.columns`."""
    data: bytes
    """Little-endian float32. A channel with any fault but clipping has NaN throughout."""
    load: Finite | None = None
    """The load channel's level above idle; None if there is none, or it is faulty."""
    conditions: dict[Name, Finite] = {}
    faults: dict[Name, Fault] = {}
    """By channel."""
    parts: Count | None = None
    expected_cut: bool = False
    """The control's feed flag was on throughout, so a missing load is suspicious."""
    program: Name = ""
    """As the control names it."""
    running: bool | None = None
    """False if the program is stopped or the spindle at rest; None if nothing tells."""
    cuts: tuple[Cut, ...] = ()
    """Found since the window before. What might have been the spindle is up to 3.5 s late."""
    air_s: Seconds = 0.0
    """The time in air since the last cut or tool change."""

    def __post_init__(self) -> None:
        if len(self.data) != 4 * len(column_names(self.columns)):
            raise ValueError("the values do not match the columns")

    @property
    def values(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, "<f4")


class PassShape(Value, frozen=True):
    """How a pass's waveform is prepared. A model serves only the shape that it was trained on."""

    channels: Annotated[tuple[Name, ...], Meta(min_length=1)]
    samples: Annotated[int, Meta(ge=1)]
    wavelet: Name = "db4"
    """Denoises the cut; empty for none."""
    envelope: bool = False
    """Shorten by RMS, which keeps tooth passing, and not by decimation."""


class Pass(Record, frozen=True, tag="Pass"):
    """The steady part of one cut, at a fixed length. It follows its windows and adds no age."""

    start_ns: Count
    tool: Name
    shape: PassShape
    data: bytes
    faults: dict[Name, Fault] = {}

    def __post_init__(self) -> None:
        if len(self.data) != 4 * len(self.shape.channels) * self.shape.samples:
            raise ValueError("the waveform does not match its shape")

    @property
    def waveform(self) -> NDArray[np.float32]:
        """A (channels, samples) view of the data."""
        return np.frombuffer(self.data, "<f4").reshape(len(self.shape.channels), -1)
