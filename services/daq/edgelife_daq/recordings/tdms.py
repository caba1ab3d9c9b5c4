"""NI's TDMS. npTDMS reads the metadata and knows the scales."""

import io
import logging
import os
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from edgelife_daq.recordings.clock import names_a_time
from edgelife_daq.recordings.contents import Contents, Series, grouped
from edgelife_daq.recordings.tdms_segments import Segments

log_manager.set_level(logging.ERROR)  # a cut-off file is reported once, in our words

_LEAD_IN_BYTES = 28
_BIG_ENDIAN = 1 << 6
_UNSET_STEP_HZ = 1.0
"""LabVIEW gives values that are no waveform a step of 1."""


def read(path: Path) -> Contents:
    # Given a name, npTDMS would trust an index file beside it, which a crash leaves stale.
    with path.open("rb") as file:
        *_, last_start, end = 0, *_segment_bounds(file)
    try:
        tdms = _metadata(path, end)
    except Exception:
        if not last_start:
            raise
        tdms = _metadata(path, end := last_start)  # a crash tore the last segment's metadata
    segments = Segments(path, tdms)

    signals, left_out, bare_names = [], [], {}
    for group in tdms.groups():
        own = []
        for channel in group.channels():
            name = f"{group.name}/{channel.name}"
            if "edgelife_machine" in tdms.properties:
                name = channel.name  # our own recording replays under the plant file's names
            if len(channel) and channel.dtype.kind in "biufM":
                own.append(_signal(name, group, channel, segments))
                bare_names[name] = channel.name
            else:
                left_out.append(name)
        timed = {each.samples for each in own if each.is_time}
        signals += [
            replace(each, rate_hz=None, start_s=None)
            if each.samples in timed and each.rate_hz == _UNSET_STEP_HZ
            else each
            for each in own
        ]
    cut_off = tdms.file_status.incomplete_final_segment or end < path.stat().st_size
    return Contents(grouped(signals), cut_off, left_out, bare_names)


def _signal(name: str, group: Any, channel: Any, segments: Segments) -> Series:
    properties = {key.casefold(): value for key, value in channel.properties.items()}
    step_s = properties.get("wf_increment")
    unit = str(properties.get("unit_string") or properties.get("ni_unitdescription", ""))
    start_s = properties.get("wf_start_offset")
    # A waveform in relative time has LabVIEW's zero, in 1904, as its start.
    if isinstance(stamp := properties.get("wf_start_time"), np.datetime64):
        since_1970_s = float((stamp - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        start_s = max(since_1970_s, 0) + (start_s or 0)
    return Series(
        name=name,
        unit=unit,
        rate_hz=float(f"{1 / step_s:.12g}") if step_s else None,
        samples=segments.samples(channel),
        read=segments.reader(group, channel),
        start_s=start_s,
        family=group.name,
        is_time=channel.dtype.kind == "M" or names_a_time(channel.name, unit),
    )


def _segment_bounds(file: IO[bytes]) -> Iterator[int]:
    """0, and where each segment ends. A crash may leave zeros or rubbish after the last."""
    at, size = 0, file.seek(0, os.SEEK_END)
    yield at
    while at + _LEAD_IN_BYTES <= size:
        file.seek(at)
        tag, contents, rest = struct.unpack("<4sI20s", file.read(_LEAD_IN_BYTES))
        length, metadata = struct.unpack(">4xQQ" if contents & _BIG_ENDIAN else "<4xQQ", rest)
        if tag != b"TDSm" or not (contents or metadata) or at + _LEAD_IN_BYTES + metadata > size:
            return
        yield (at := min(at + _LEAD_IN_BYTES + length, size))


def _metadata(path: Path, end: int) -> Any:
    with _Shortened(path, end) as file:
        return TdmsFile.read_metadata(file)


class _Shortened(io.BufferedReader):
    """A file that seems to end early."""

    def __init__(self, path: Path, end: int) -> None:
        super().__init__(io.FileIO(path))
        self._end = end

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._end - self.tell(), 0)
        return super().read(left if size is None or size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._end + offset)
        return super().seek(offset, whence)
