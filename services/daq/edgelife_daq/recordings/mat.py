"""MATLAB's files. Up to version 7 scipy loads them whole; from 7.3 they are HDF5."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, varmats_from_mat

from edgelife.errors import UserError
from edgelife_daq.recordings import hdf5
from edgelife_daq.recordings.contents import Contents
from edgelife_daq.recordings.matrices import MOST_ELEMENTS, Matrix, contents_of, is_numeric

MAX_BYTES = 4 * 10**9
_BYTE_ORDER = slice(126, 128)


def read(path: Path) -> Contents:
    if h5py.is_hdf5(path):
        return hdf5.read(path)
    with path.open("rb") as file:
        if file.read(_BYTE_ORDER.stop)[_BYTE_ORDER] not in (b"IM", b"MI"):
            raise UserError(f"{path} is no MAT-file of version 5 or later; save it with -v7")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES / 1e9:g} GB; save it with -v7.3")
    # One wrong byte can crash scipy's reader outright, so it gets a process of its own.
    with ProcessPoolExecutor(1) as apart:
        try:
            variables, cut_off = apart.submit(_load, path).result()
        except BrokenProcessPool:
            raise ValueError("it crashed the reader, or does not fit in memory") from None
    found = (each for name, value in variables.items() for each in _walk(name, value))
    return contents_of(path, found, cut_off)


def _load(path: Path) -> tuple[dict[str, Any], bool]:
    """The variables that are whole, and whether the last one is not."""
    with path.open("rb") as file:
        stored = varmats_from_mat(file)[::-1]
    variables: dict[str, Any] = {}
    while stored:
        name, content = stored.pop()
        try:
            with warnings.catch_warnings(action="ignore"):
                value = loadmat(content, simplify_cells=True).get(name)
        except OSError:
            if stored or not variables:
                raise
            return variables, True
        if isinstance(value, MatlabOpaque):  # such as a string, which is stored with no name
            name, value = value["s0"].item().decode(), None
        if name:
            variables[name] = value
    return variables, False


def _walk(name: str, value: Any) -> Iterator[Matrix | str]:
    """Structs come as dicts, and cell and struct arrays as lists or arrays of objects."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if isinstance(value, dict):
        for field, each in value.items():
            yield from _walk(f"{name}.{field}", each)
    elif isinstance(value, list) and len(value) <= MOST_ELEMENTS:
        for number, each in enumerate(value):
            yield from _walk(f"{name}_{number}", each)
    elif not isinstance(value, list) and is_numeric((a := np.asarray(value)).shape, a.dtype.kind):
        yield Matrix(name, a.shape, a.__getitem__)
    else:
        yield name
