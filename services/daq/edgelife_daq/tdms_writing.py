"""Writes a stretch of a machine's signals as one TDMS file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nptdms import ChannelObject, RootObject, TdmsWriter

from edgelife.messages import SECOND_NS, Block
from edgelife.plant.signals import Channel

UNFINISHED = ".part"
_GROUP = "signals"
_SEGMENT_BYTES = 600  # more than a channel's name and properties take in a segment's header


@dataclass
class _Stream:
    written: int = 0
    expects: tuple[int, int] | None = None
    """The acquisition and first sample of the block that follows without a hole."""


class TdmsRecording:
    """Every channel starts at `start_ns`, and lost samples are NaN, so channels stay in step."""

    def __init__(self, path: Path, start_ns: int, end_ns: int, channels: Mapping[str, Channel]):
        self.path, self.start_ns, self.end_ns = path, start_ns, end_ns
        self._channels = channels
        self._streams: dict[str, _Stream] = {}
        self._unfinished = path.with_suffix(UNFINISHED)
        self._file = self._unfinished.open("xb")
        self._writer = TdmsWriter(self._file)

    def describe(self, **properties: str) -> None:
        self._writer.write_segment([RootObject(properties)])

    def bytes_for(self, block: Block) -> int:
        """No less than `write` will add to the file."""
        hole, first, end = self._place(block)
        count = hole + end - first
        return len(block.channels) * (4 * count + _SEGMENT_BYTES) if end > first else 0

    def write(self, block: Block) -> None:
        hole, first, end = self._place(block)
        if end <= first:
            return
        stream = self._streams.setdefault(block.task, _Stream())
        samples = block.samples[:, first:end]
        if hole:
            samples = np.pad(samples, [(0, 0), (hole, 0)], constant_values=np.nan)
        self._writer.write_segment(
            [
                ChannelObject(_GROUP, name, row, {} if stream.written else self._about(name, block))
                for name, row in zip(block.channels, samples, strict=True)
            ]
        )
        self._file.flush()
        stream.written += samples.shape[1]
        stream.expects = block.acquisition, block.first + end

    def finish(self) -> bool:
        """Gives the file its name. False if it got no samples, and is gone."""
        self._file.close()
        if self._streams:
            self._unfinished.replace(self.path)
        else:
            self._unfinished.unlink()
        return bool(self._streams)

    def _place(self, block: Block) -> tuple[int, int, int]:
        """The samples lost before the block, and from where to where it belongs in the file."""
        stream = self._streams.get(block.task, _Stream())
        at = stream.written
        if stream.expects != (block.acquisition, block.first):
            at = round((block.time_ns - self.start_ns) * block.rate_hz / SECOND_NS)
        length = round((self.end_ns - self.start_ns) * block.rate_hz / SECOND_NS)
        ahead = at - stream.written
        return max(0, ahead), max(0, -ahead), min(block.samples.shape[1], length - at)

    def _about(self, name: str, block: Block) -> dict[str, object]:
        """The properties by which NI's own software knows a waveform."""
        return {
            "wf_start_time": np.datetime64(self.start_ns // 1000, "us"),
            "wf_start_offset": 0.0,
            "wf_increment": 1 / block.rate_hz,
            "unit_string": self._channels[name].unit if name in self._channels else "",
        }
