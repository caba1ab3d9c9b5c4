"""One channel's numbers, wherever they lie in a binary file."""

import mmap
from array import array
from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class MappedValues:
    """A sequence of runs. A run has bursts at even distances, and a burst has strided values.

    That covers channels stored whole, chunk by chunk, and sample by sample.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._firsts = array("q", [0])
        self._runs = array("q")
        self._types: list[np.dtype[Any]] = []

    def __len__(self) -> int:
        return self._firsts[-1]

    def add_run(
        self,
        dtype: np.dtype[Any],
        offset: int,
        values: int,
        stride: int,
        bursts: int = 1,
        distance: int = 0,
    ) -> None:
        """`values` is for each burst. Offsets, strides and distances are in bytes."""
        if stride < dtype.itemsize:  # else a small file could claim any number of samples
            raise ValueError("its samples overlap")
        if values * bursts > 0:
            self._firsts.append(len(self) + values * bursts)
            self._runs.extend((offset, values, stride, distance))
            self._types.append(dtype)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        # Pages that were touched count as memory for as long as their map lives, so each read
        # has a map of its own, which goes when the returned array does.
        with self._path.open("rb") as file:
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        parts = []
        while start < stop:
            run = bisect_right(self._firsts, start) - 1
            offset, values, stride, distance = self._runs[4 * run : 4 * run + 4]
            burst, skipped = divmod(start - self._firsts[run], values)
            wanted = min(stop, self._firsts[run + 1]) - start
            whole_bursts = 0 if skipped else wanted // values
            shape = (whole_bursts, values) if whole_bursts else (1, min(wanted, values - skipped))
            offset += burst * distance + skipped * stride
            part: NDArray[Any] = np.ndarray(
                shape, self._types[run], pages, offset, (distance, stride)
            )
            parts.append(part.reshape(-1))
            start += part.size
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
