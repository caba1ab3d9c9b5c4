"""HDF5, as loggers and Python write it, and as MATLAB does from version 7.3."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from edgelife_daq.recordings.contents import Contents
from edgelife_daq.recordings.matrices import MOST_ELEMENTS, Matrix, contents_of, is_numeric, is_rate

_MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_PLAIN_CLASSES = {"", "struct", "cell", *_MATLAB_NUMBERS}
_DEEPEST = 12


def read(path: Path) -> Contents:
    with h5py.File(path) as file:
        return contents_of(path, _walk(path, file, ()))


def _walk(path: Path, node: Any, keys: tuple[str, ...]) -> Iterator[Matrix | str]:
    name = ".".join(keys)
    if len(keys) > _DEEPEST or not _is_plain(node):
        yield name
        return
    for key in filter(is_rate, node.attrs):
        if (rate := np.asarray(node.attrs[key])).size == 1 and rate.dtype.kind in "iuf":
            yield Matrix(".".join([*keys, key]), rate.shape, rate.__getitem__)
    if isinstance(node, h5py.Group):
        for key in node:
            # A link may lead round in a circle, or out of the file.
            if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                yield from _walk(path, node[key], (*keys, key))
    elif h5py.check_ref_dtype(node.dtype) is h5py.Reference and node.size <= MOST_ELEMENTS:
        yield from _elements(path, node, keys)
    else:
        unit = _text(node, "unit") or _text(node, "units")
        for field in node.dtype.names or [None]:
            own = f"{name}.{field}" if field else name
            numeric = is_numeric(node.shape, (node.dtype[field] if field else node.dtype).kind)
            values = partial(_values, path, node.name, field)
            yield Matrix(own, node.shape, values, unit) if numeric else own


def _elements(path: Path, node: Any, keys: tuple[str, ...]) -> Iterator[Matrix | str]:
    """MATLAB keeps a cell array's elements apart, and likewise each field of a struct array's."""
    at = len(keys) - (1 if _text(node, "MATLAB_class") or len(keys) == 1 else 2)
    for number, reference in enumerate(node[()].flat):
        own = (*keys[:at], f"{keys[at]}_{number}", *keys[at + 1 :])
        if reference:
            yield from _walk(path, node.file[reference], own)


def _is_plain(node: Any) -> bool:
    """MATLAB stores text, dates, objects and sparse matrices as numbers that are no samples."""
    kind = _text(node, "MATLAB_class")
    if kind not in _PLAIN_CLASSES or {"MATLAB_empty", "MATLAB_sparse"} & set(node.attrs):
        return False
    if isinstance(node, h5py.Dataset):
        return not (node.external or node.is_virtual or node.dtype.names == ("real", "imag"))
    return isinstance(node, h5py.Group)


def _text(node: Any, key: str) -> str:
    value = node.attrs.get(key)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else ""


def _values(
    path: Path, key: str, field: str | None, index: tuple[int | slice, ...]
) -> NDArray[Any]:
    with h5py.File(path) as file:
        return np.asarray((file[key].fields(field) if field else file[key])[index])
