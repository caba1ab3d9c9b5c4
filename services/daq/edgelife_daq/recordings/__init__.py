"""Recordings as people have them, read in constant memory.

A format is one module with `read(path) -> Contents`, and one line in `FORMATS`.
"""

import logging
from importlib import import_module
from pathlib import Path

from edgelife.errors import UserError
from edgelife.messages.signals import MAX_RATE_HZ, MIN_RATE_HZ
from edgelife_daq.recordings.contents import CUT_OFF, Contents
from edgelife_daq.recordings.recording import Channel, Chunk, Recording, refusing_damage

__all__ = ["Channel", "Chunk", "Recording", "open_recording", "refusing_damage"]

log = logging.getLogger(__name__)

FORMATS = {
    ".lvm": "lvm",
    ".mat": "mat",
    ".parquet": "parquet",
    ".tdms": "tdms",
    ".wav": "wav",
}
"""Any other file is taken for delimited text. Only the module that a file needs is imported."""


def open_recording(path: Path | str, rate_hz: float | None = None) -> Recording:
    """`rate_hz` supplies a rate that the file lacks, or corrects its only one. Raises UserError."""
    path = Path(path)
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UserError(f"--rate is {rate_hz:g}; give samples a second, up to {MAX_RATE_HZ:.0f}")
    module = import_module(f"{__name__}.{FORMATS.get(path.suffix.lower(), 'delimited')}")
    with refusing_damage(path):
        if not path.stat().st_size:
            raise UserError(f"{path} is empty; export or copy it again")
        contents: Contents = module.read(path)
        recording = Recording(path, contents, rate_hz)
    if contents.cut_off:
        log.warning(CUT_OFF, path)
    if contents.left_out:
        log.info("%s: left out %s: not signals", path, ", ".join(contents.left_out))
    return recording
