"""MATLAB's files. Each vector is a channel, as is each column of a matrix, also inside structs."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife.messages.signals import MAX_CHANNELS
from edgelife_daq.recordings import mat5
from edgelife_daq.recordings.contents import Contents, Signal, grouped
from edgelife_daq.recordings.mat5 import Matrix

_RATE_NAME = re.compile(r"(?:.*\.)?(?:fs|sampl(?:e|ing)_?(?:rate|freq(?:uency)?)|rate_hz)(?:_hz)?")


def read(path: Path) -> Contents:
    """A number named `fs`, `sample_rate` or the like is the rate."""
    found, cut_off = (list(_in_hdf5(path)), False) if h5py.is_hdf5(path) else mat5.scan(path)
    matrices = [each for each in found if isinstance(each, Matrix)]
    rates_hz = {
        float(each.read(0, 0, 1)[0])
        for each in matrices
        if each.samples == 1 and _RATE_NAME.fullmatch(each.name.lower())
    }
    rate_hz = rates_hz.pop() if len(rates_hz) == 1 else None
    signals = []
    for matrix in matrices:
        if matrix.channels > MAX_CHANNELS:
            raise UserError(f"{path}: {matrix.name} has over {MAX_CHANNELS} channels; save fewer")
        for channel in range(matrix.channels if matrix.samples > 1 else 0):
            name = matrix.name if matrix.channels == 1 else f"{matrix.name}_{channel}"
            signals.append(Signal(name, "", rate_hz, matrix.samples, partial(matrix.read, channel)))
    return Contents(grouped(signals), cut_off, [each for each in found if isinstance(each, str)])


def _in_hdf5(path: Path) -> Iterator[Matrix | str]:
    """Version 7.3. Yields the bare name of what holds no signal."""
    with h5py.File(path) as file:
        keys: list[str] = []
        file.visit(keys.append)
        for key in keys:
            if key.startswith("#") or not isinstance(data := file[key], h5py.Dataset):
                continue
            name = key.replace("/", ".")
            is_text = data.attrs.get("MATLAB_class") == b"char" or "MATLAB_empty" in data.attrs
            if data.ndim != 2 or data.dtype.kind not in "biuf" or is_text or not data.size:
                yield name
            else:
                yield Matrix(name, min(data.shape), max(data.shape), partial(_slice, path, key))


def _slice(path: Path, key: str, channel: int, start: int, stop: int) -> NDArray[Any]:
    with h5py.File(path) as file:
        rows, columns = (data := file[key]).shape
        values: NDArray[Any] = (
            data[channel, start:stop] if rows <= columns else data[start:stop, channel]
        )
    return values
