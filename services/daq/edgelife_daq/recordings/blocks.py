"""Plays a recording as the records that a live source would have sent."""

from collections.abc import Iterator
from math import inf

from edgelife.messages import SECOND_NS, Block, Watermark
from edgelife_daq.recordings.recording import Recording


def recording_records(
    recording: Recording, machine: str, start_ns: int, longest_s: float = inf, filled: bool = False
) -> Iterator[Block | Watermark]:
    """Blocks in the order of their starts, not yet numbered, and a last watermark at the end.

    `start_ns` also names the acquisition, so no window spans two recordings. `longest_s` shortens
    the blocks, for playing at a pace. `filled` puts NaN where nothing was recorded.
    """
    marked_ns = end_ns = start_ns
    for chunk in recording.chunks(longest_s, filled=filled):
        time_ns = start_ns + round(chunk.start_s * SECOND_NS)
        if time_ns > marked_ns:
            marked_ns = time_ns
            yield Watermark(machine, 0, marked_ns)
        data = chunk.samples.data.cast("B")
        block = Block(
            machine,
            0,
            time_ns,
            chunk.task,
            start_ns,
            chunk.first,
            chunk.rate_hz,
            chunk.channels,
            data,
        )
        end_ns = max(end_ns, block.end_ns)
        yield block
    yield Watermark(machine, 0, end_ns, final=True)
