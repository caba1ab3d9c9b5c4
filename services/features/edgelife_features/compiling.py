"""Loops over samples and channels are compiled by numba, once for each installation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Records = NDArray[Any]
"""A NumPy record array. Compiled code reads its elements' fields as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Sums may be reordered, which lets them use vector instructions. NaN keeps its meaning.

    A compiled function calls only those of its own module: the cache does not notice other files.
    """
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(_Function, jit(function))
