"""Lives of cutting edges with their steady windows: what training learns from and replay plays."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edgelife.messages import PassShape
from edgelife.packing import Container, npy_bytes


@dataclass(frozen=True, eq=False)
class Life:
    """One edge from new, with a row for each steady window, in order."""

    name: str
    age_s: NDArray[np.float64]
    """Cutting time at the end of each row's window. It rises, in steps of any size."""
    values: NDArray[np.float32]
    """(rows, columns); NaN where a cell was empty or a sensor faulty."""
    wear_um: NDArray[np.float64]
    """A label, never an input: interpolated between measurements, NaN where unknown."""
    measured: NDArray[np.bool_]
    """The rows whose wear was measured."""
    failed: bool = False
    """It was used up at its last row. Otherwise only its wear can say that it reached a limit."""
    waveforms: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    """(passes, channels, samples)."""
    pass_rows: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """The last row of each pass."""
    named_for_good: bool = False
    """Its name is an edge's id, which no other life has, whatever is kept of its windows."""

    def end_s(self, limit_um: float) -> float | None:
        """The age of the first row at the limit, or else at failure. None if it is censored."""
        worn = np.flatnonzero(self.wear_um >= limit_um)
        if worn.size:
            return float(self.age_s[worn[0]])
        return float(self.age_s[-1]) if self.failed else None

    @property
    def fingerprint(self) -> str:
        """Recognises the life in another data set, so that no model is judged on what it saw."""
        first_row = b"" if self.named_for_good else self.values[0].tobytes()
        return sha256(self.name.encode() + first_row).hexdigest()[:16]


class Description(Struct, frozen=True, kw_only=True):
    columns: tuple[str, ...]
    conditions: tuple[str, ...] = ()
    """Those columns that are cutting conditions: settings, and not signals."""
    window_s: float | None = None
    """None for a table, which does not say how its rows were made."""
    rates_hz: dict[str, float] = {}
    """By channel, where known."""
    clipped: tuple[str, ...] = ()
    """The channels that clip, which training avoids."""
    pass_shape: PassShape | None = None
    credit: str = ""


@dataclass(frozen=True, eq=False)
class Dataset:
    about: Description
    lives: tuple[Life, ...]

    def with_lives(self, lives: Iterable[Life]) -> Self:
        return replace(self, lives=tuple(lives))


class _Manifest(Struct):
    about: Description
    lives: list[tuple[str, bool]]
    named_for_good: list[str] = []


DATASET = Container("data set", version=1, manifest=_Manifest, max_bytes=16 * 10**9)
_ARRAYS = ("age_s", "values", "wear_um", "measured", "waveforms", "pass_rows")


def save_dataset(dataset: Dataset, path: Path) -> None:
    files = {
        f"{number}/{array}.npy": npy_bytes(getattr(life, array))
        for number, life in enumerate(dataset.lives)
        for array in _ARRAYS
    }
    manifest = _Manifest(
        dataset.about,
        [(life.name, bool(life.failed)) for life in dataset.lives],
        [life.name for life in dataset.lives if life.named_for_good],
    )
    DATASET.write(path, DATASET.pack(manifest, files))


def load_dataset(path: Path) -> Dataset:
    manifest, files = DATASET.unpack(DATASET.read(path), str(path))
    named_for_good = set(manifest.named_for_good)
    lives = (
        Life(
            name,
            failed=failed,
            named_for_good=name in named_for_good,
            **{array: np.load(io.BytesIO(files.pop(f"{number}/{array}.npy"))) for array in _ARRAYS},
        )
        for number, (name, failed) in enumerate(manifest.lives)
    )
    return Dataset(manifest.about, tuple(lives))
