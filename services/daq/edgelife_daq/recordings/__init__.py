"""Recordings as people have them.

A format is one module with `read(path) -> Contents`, and one line in `FORMATS`.
"""

import logging
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from edgelife.errors import UserError
from edgelife.messages.signals import MAX_RATE_HZ, MIN_RATE_HZ
from edgelife_daq.recordings.contents import CUT_OFF, Contents, refusing_damage
from edgelife_daq.recordings.hints import Hints
from edgelife_daq.recordings.recording import Recording
from edgelife_daq.recordings.tasks import Chunk, RecordedChannel

__all__ = ["Chunk", "Hints", "RecordedChannel", "Recording", "open_recording", "refusing_damage"]

log = logging.getLogger(__name__)

FORMATS = {
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".json": "sinumerik",
    ".lvm": "lvm",
    ".mat": "mat",
    ".parquet": "parquet",
    ".tdms": "tdms",
    ".wav": "wav",
}
"""Any other file is taken for delimited text. Only the module that a file needs is imported."""
_MAY_BE_GZIPPED = (".json", ".lvm")


def open_recording(
    path: Path | str,
    rate_hz: float | None = None,
    time: str | None = None,
    ignore: Sequence[str] | None = None,
) -> Recording:
    """The other arguments are those of `Hints`. Raises UserError."""
    path = Path(path)
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UserError(f"--rate is {rate_hz:g}; give samples a second, up to {MAX_RATE_HZ:.0f}")
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if suffix == ".gz" and inner in _MAY_BE_GZIPPED:
        suffix = inner
    module = import_module(f"{__name__}.{FORMATS.get(suffix, 'delimited')}")
    with refusing_damage(path):
        if not path.stat().st_size:
            raise UserError(f"{path} is empty; export or copy it again")
        contents: Contents = module.read(path)
        recording = Recording(path, contents, Hints(rate_hz, time, tuple(ignore or ())))
    if contents.cut_off:
        log.warning(CUT_OFF, path)
    if recording.left_out:
        log.info("%s: left out %s: not signals", path, ", ".join(recording.left_out))
    return recording
