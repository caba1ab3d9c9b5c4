"""NI's TDMS. npTDMS reads the metadata and knows the scales.

It reads samples only a whole chunk at a time, and a chunk can be the whole file. So they are
mapped from where its table of segments says that they are.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nptdms import TdmsFile, types
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from nptdms.daqmx import DaqmxSegmentObject, get_buffer_dimensions
from nptdms.log import log_manager
from nptdms.scaling import get_scaling
from numpy.typing import NDArray

from edgelife_daq.recordings.contents import Contents, Signal, grouped
from edgelife_daq.recordings.mapped import MappedValues

log_manager.set_level(logging.ERROR)  # a cut-off file is reported once, in our words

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


def read(path: Path) -> Contents:
    # Given a name, npTDMS would trust an index file beside it, which a crash leaves stale.
    with path.open("rb") as file:
        tdms = TdmsFile.open(file)
    segments = tdms._reader._segments
    streams: dict[str, dict[int | None, _Stream]] = defaultdict(dict)
    for segment in segments:
        for place in _places(segment):
            key = place.scaler.scale_id if place.object.data_type is types.DaqMxRawData else None
            if key not in (own := streams[place.object.path]):
                own[key] = MappedValues(lambda: path.open("rb")), place.scaler
            _add_runs(own[key][0], segment, place)

    signals, left_out, bare_names = [], [], {}
    for group in tdms.groups():
        for channel in group.channels():
            name, properties = f"{group.name}/{channel.name}", channel.properties
            if "edgelife_machine" in tdms.properties:
                name = channel.name  # our own recording replays under the plant file's names
            if not len(channel) or channel.dtype.kind not in "biuf":
                left_out.append(name)
                continue
            scaling = get_scaling(properties, group.properties, tdms.properties)
            step_s = properties.get("wf_increment")
            rate_hz = float(f"{1 / step_s:.12g}") if step_s else None
            unit = str(properties.get("unit_string") or properties.get("NI_UnitDescription", ""))
            values = partial(_scaled, streams[channel.path], scaling)
            samples = min(len(raw) for raw, _ in streams[channel.path].values())
            signals.append(Signal(name, unit, rate_hz, samples, values))
            bare_names[name] = channel.name
    ends_early = bool(segments) and segments[-1].next_segment_pos < path.stat().st_size
    cut_off = tdms.file_status.incomplete_final_segment or ends_early
    return Contents(grouped(signals), cut_off, left_out, bare_names)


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
        if scaler:
            raw[key] = scaler.postprocess_data(raw[key])
    if scaling is None:
        return next(iter(raw.values()))
    scaled: NDArray[Any] = scaling.scale(RawChannelDataChunk(raw.pop(None, None), raw))
    return scaled
