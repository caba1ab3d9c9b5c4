"""Where a TDMS file's samples lie. This module alone uses npTDMS's private parts.

Its public ways read a whole chunk at a time, or copy the file, and a chunk can be all of a file of
many gigabytes. So samples are mapped from where its table of segments says that they are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nptdms import types
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from nptdms.daqmx import DaqmxSegmentObject, get_buffer_dimensions
from nptdms.scaling import get_scaling
from numpy.typing import NDArray

from edgelife_daq.recordings.mapped import MappedValues

_EPOCH = np.datetime64("1904-01-01", "s")

_Stream = tuple[MappedValues, Any]
"""Raw values, and the DAQmx scaler that picks its bits from them, if there is one."""


class _Place(NamedTuple):
    """Where one stream of values lies within each chunk of a segment, in bytes."""

    object: Any
    scaler: Any
    offset: int
    short_offset: int
    """In a last chunk that is shorter than the others."""
    stride: int


class Segments:
    def __init__(self, path: Path, tdms: Any) -> None:
        self._tdms = tdms
        self._streams: dict[str, dict[int | None, _Stream]] = defaultdict(dict)
        for segment in tdms._reader._segments:
            for place in _places(segment):
                is_raw = place.object.data_type is types.DaqMxRawData
                key = place.scaler.scale_id if is_raw else None
                if key not in (own := self._streams[place.object.path]):
                    own[key] = MappedValues(path), place.scaler
                _add_runs(own[key][0], segment, place)

    def samples(self, channel: Any) -> int:
        return min(len(raw) for raw, _ in self._streams[channel.path].values())

    def reader(self, group: Any, channel: Any) -> Callable[[int, int], NDArray[Any]]:
        """Reads the channel's scaled values, from one sample up to another."""
        scaling = get_scaling(channel.properties, group.properties, self._tdms.properties)
        return partial(_scaled, self._streams[channel.path], scaling)


def _places(segment: Any) -> Iterator[_Place]:
    objects = [each for each in segment.ordered_objects if each.has_data]
    short = segment.final_chunk_lengths_override or {}
    if any(isinstance(each, DaqmxSegmentObject) for each in objects):
        buffers = get_buffer_dimensions(objects)
        starts = list(accumulate((rows * width for rows, width in buffers), initial=0))
        for each in objects:
            for scaler in each.daqmx_metadata.scalers:
                offset = starts[scaler.raw_buffer_index] + scaler.byte_offset()
                yield _Place(each, scaler, offset, offset, buffers[scaler.raw_buffer_index][1])
    elif segment.toc_mask & toc_properties["kTocInterleavedData"] and len(objects) > 1:
        starts = list(accumulate((each.data_type.size for each in objects), initial=0))
        for each, offset in zip(objects, starts, strict=False):
            yield _Place(each, None, offset, offset, starts[-1])
    else:
        offset = short_offset = 0
        for each in objects:
            yield _Place(each, None, offset, short_offset, each.data_type.size)
            offset += each.data_size
            short_offset += short.get(each.path, 0) * (each.data_type.size or 0)


def _add_runs(values: MappedValues, segment: Any, place: _Place) -> None:
    big_endian = bool(segment.toc_mask & toc_properties["kTocBigEndian"])
    dtype = _dtype((place.scaler or place.object).data_type, big_endian)
    if dtype is None:
        return
    start, chunk_bytes = segment.data_position, segment._get_chunk_size()
    short = segment.final_chunk_lengths_override
    whole = segment.num_chunks - (short is not None)
    count = place.object.number_values
    values.add_run(dtype, start + place.offset, count, place.stride, whole, chunk_bytes)
    if short:
        offset = start + whole * chunk_bytes + place.short_offset
        values.add_run(dtype, offset, short.get(place.object.path, 0), place.stride)


@cache
def _dtype(data_type: Any, big_endian: bool) -> np.dtype[Any] | None:
    if data_type is types.TimeStamp:
        fields = [("seconds", ">i8"), ("fractions", ">u8")]
        return np.dtype(fields) if big_endian else np.dtype(fields[::-1]).newbyteorder("<")
    if data_type.nptype is None:
        return None
    native: np.dtype[Any] = np.dtype(data_type.nptype)
    return native.newbyteorder(">" if big_endian else "<")


def _scaled(
    streams: dict[int | None, _Stream], scaling: Any, start: int, stop: int
) -> NDArray[Any]:
    raw = {}
    for key, (values, scaler) in streams.items():
        raw[key] = values.read(start, stop)
        if raw[key].dtype.names:
            return _as_times(raw[key])
        if scaler:
            raw[key] = scaler.postprocess_data(raw[key])
    if scaling is None:
        return next(iter(raw.values()))
    scaled: NDArray[Any] = scaling.scale(RawChannelDataChunk(raw.pop(None, None), raw))
    return scaled


def _as_times(stamps: NDArray[Any]) -> NDArray[Any]:
    fraction_ns = np.round(stamps["fractions"] * (1e9 / 2**64)).astype("m8[ns]")
    times: NDArray[Any] = _EPOCH + stamps["seconds"].astype("m8[s]") + fraction_ns
    return times
