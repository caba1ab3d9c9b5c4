"""WAV, through libsndfile. Integer samples are scaled so that full scale is 1."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import soundfile

from edgelife_daq.recordings.contents import Contents, Group, Piece


def read(path: Path) -> Contents:
    about = soundfile.info(path)
    names = [f"ch{number}" for number in range(about.channels)]
    group = Group(
        names, [""] * len(names), float(about.samplerate), about.frames, partial(_pieces, path)
    )
    cut_off = re.search(r"data : \d+ \(should be", about.extra_info)
    return Contents([group], bool(cut_off))


def _pieces(path: Path, columns: Sequence[int], step: int) -> Iterator[Piece]:
    with soundfile.SoundFile(path) as file:
        while len(frames := file.read(step, "float32", always_2d=True)):
            yield [frames[:, column] for column in columns]
