"""Finds the matrices in a MAT-file of version 5 to 7, without loading them as scipy would."""

import os
import struct
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edgelife.errors import UserError
from edgelife_daq.recordings.mapped import MappedValues, Opener

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_STRUCT_CLASS, _NUMERIC_CLASSES, _COMPLEX_FLAG = 2, range(6, 16), 0x800
_MOST_VARIABLE_BYTES = 2**32 + 8
_MOST_NAME_BYTES = 2**20


@dataclass(frozen=True)
class Matrix:
    """Time runs along its longer side."""

    name: str
    channels: int
    samples: int
    read: Callable[[int, int, int], NDArray[Any]]
    """One channel, from one sample up to another."""


def scan(path: Path) -> tuple[list[Matrix | str], bool]:
    """The matrices, the bare names of other variables, and whether the file is cut off."""
    found: list[Matrix | str] = []
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_BYTES)[126:])
        if order is None:
            raise UserError(f"{path} is no MAT-file of version 5 or later; save it with -v7")
        stored = _Elements(file, order, lambda: path.open("rb"))
        inflated = _Inflated(order)
        at, end = _HEADER_BYTES, path.stat().st_size
        while at + 8 <= end:
            kind, start, size, _ = stored.tag(at)
            elements, matrix_at = stored, at
            if kind == _COMPRESSED:
                elements, matrix_at = inflated.append(file, start, size)
            at = start + size
            try:
                found.extend(elements.variables(matrix_at))
            except struct.error:
                if at <= end:
                    raise
    return found, at != end


class _Inflated:
    """Compressed variables, unpacked into a temporary file that lasts while they are in use."""

    def __init__(self, order: str) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._order = order
        weakref.finalize(self, self._file.close)

    def append(self, source: IO[bytes], start: int, size: int) -> tuple["_Elements", int]:
        at = self._file.seek(0, os.SEEK_END)
        source.seek(start)
        inflater = zlib.decompressobj()
        while not inflater.eof and (
            packed := source.read(min(2**14, start + size - source.tell()))
        ):
            self._file.write(inflater.decompress(packed))
            if self._file.tell() - at > _MOST_VARIABLE_BYTES:
                raise ValueError("a variable unpacks to more than the format allows")
        self._file.flush()
        return _Elements(self._file, self._order, lambda: nullcontext(self._file)), at


class _Elements:
    def __init__(self, file: IO[bytes], order: str, opener: Opener) -> None:
        self._file, self._order, self._opener = file, order, opener
        self._end = file.seek(0, os.SEEK_END)

    def tag(self, at: int) -> tuple[int, int, int, int]:
        """An element's type, start and size, and where the next one is."""
        self._file.seek(at)
        kind, size = struct.unpack(f"{self._order}II", self._file.read(8))
        if kind >> 16:  # up to four bytes share the tag's eight
            return kind & 0xFFFF, at + 4, kind >> 16, at + 8
        return kind, at + 8, size, at + 8 + size + -size % 8

    def variables(self, at: int, field: str = "") -> Iterator[Matrix | str]:
        kind, at, size, _ = self.tag(at)
        if kind != _MATRIX or not size:
            return
        end = at + size
        flags, at = self._small(at, "u4")
        shape, at = self._small(at, "i4")
        letters, at = self._small(at, "u1")
        name = field or _text(letters)
        is_real = int(flags[0]) & 0xFF in _NUMERIC_CLASSES and not flags[0] & _COMPLEX_FLAG
        if is_real and name and len(shape) == 2 and shape.min() > 0:
            yield self._matrix(name, at, *shape.tolist())
        elif flags[0] & 0xFF == _STRUCT_CLASS and (shape == 1).all():
            width, at = self._small(at, "i4")
            letters, at = self._small(at, "u1")
            for each in letters.reshape(-1, width[0]):
                if at >= end:
                    raise ValueError(f"the struct {name} lacks some of its fields")
                yield from self.variables(at, f"{name}.{_text(each)}")
                at = self.tag(at)[3]
        elif name:
            yield name

    def _small(self, at: int, dtype: str) -> tuple[NDArray[Any], int]:
        _, start, size, after = self.tag(at)
        self._file.seek(start)
        (content,) = struct.unpack(f"{size}s", self._file.read(min(size, _MOST_NAME_BYTES)))
        return np.frombuffer(content, self._order + dtype), after

    def _matrix(self, name: str, at: int, rows: int, columns: int) -> Matrix | str:
        kind, start, size, _ = self.tag(at)
        dtype = np.dtype(self._order + _TYPES[kind])
        stored = max(0, min(size, self._end - start) // dtype.itemsize)
        # Columns are stored one after another, so a cut-off file lacks the last ones.
        channels, samples = rows, min(columns, stored // rows)
        first, stride = dtype.itemsize, rows * dtype.itemsize
        if rows >= columns:
            channels, samples = max(1, min(columns, stored // rows)), min(rows, stored)
            first, stride = stride, first

        def read(channel: int, begin: int, stop: int) -> NDArray[Any]:
            values = MappedValues(self._opener)
            values.add_run(dtype, start + channel * first, samples, stride)
            return values.read(begin, stop)

        return Matrix(name, channels, samples, read) if samples else name


def _text(letters: NDArray[Any]) -> str:
    return letters.tobytes().partition(b"\0")[0].decode(errors="replace")
