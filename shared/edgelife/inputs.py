"""What a model is fed, and how it is scaled. Training and serving both prepare it here.

A graph takes any of these float32 inputs, by name:

    recent    (batch, steps, columns)     the edge's last rows, padded with its first
    baseline  (batch, columns)            the mean of its first steady rows, up to `BASELINE_ROWS`
    age_s     (batch,)
    waveform  (batch, channels, samples)  one pass
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import sqrt
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from edgelife.columns import is_rise
from edgelife.messages import PassShape
from edgelife.wear_trend import WearTrend, mean_of_known

BASELINE_ROWS = 5
MAX_REMEMBERED = 4096
"""Steps times columns, which bounds a snapshot."""
_IS = " == "

Floats = NDArray[np.float32]
Feed = dict[str, Floats]


class Scaling(Struct, frozen=True):
    """For each column, or channel of a pass, as found in the training lives."""

    mean: tuple[float, ...]
    sd: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The least and greatest scaled value, beyond which the model has not been."""

    @classmethod
    def fit(cls, rows: NDArray[np.floating]) -> Self:
        """`rows` is (n, columns), and every column has a value somewhere."""
        wide = rows.astype(np.float64)
        mean, sd = np.nanmean(wide, 0), np.nanstd(wide, 0)
        sd = np.where(sd > 1e-7 * np.abs(mean), sd, np.where(mean == 0, 1, np.abs(mean)))
        low, high = (np.nanmin(wide, 0) - mean) / sd, (np.nanmax(wide, 0) - mean) / sd
        return cls(*(tuple(each.tolist()) for each in (mean, sd, low, high)))

    def apply(self, values: Floats) -> Floats:
        """Scales along the last axis."""
        scaled: Floats = np.subtract(values, self.mean, dtype=np.float32)
        scaled /= np.array(self.sd, np.float32)
        return scaled

    def excess(self, scaled: Floats) -> Floats:
        """How far each row lies outside the training lives: the RMS over columns, in sd."""
        beyond = scaled - np.clip(scaled, self.low, self.high)
        excess: Floats = np.sqrt(np.mean(np.square(beyond), axis=-1))
        return excess


class RowInputs(Struct, frozen=True, tag="rows"):
    """A model of windows. Its columns are features or cutting conditions."""

    columns: tuple[str, ...]
    steps: int
    scaling: Scaling
    trend: WearTrend | None = None

    def __post_init__(self) -> None:
        if not 0 < self.steps * len(self.columns) <= MAX_REMEMBERED:
            raise ValueError(f"steps times columns must be 1 to {MAX_REMEMBERED}")

    def scaled(self, recent: Floats, baseline: Floats) -> tuple[Floats, Floats]:
        """Empty cells stay empty. The baseline of a rise is zero, which is a fresh edge's."""
        baseline = np.where(_rises(self.columns), np.float32(0), baseline)
        return self.scaling.apply(recent), self.scaling.apply(baseline)

    def feed(self, recent: Floats, baseline: Floats, age_s: ArrayLike) -> Feed:
        """Scales raw values, and fills empty cells from the others by the trend.

        With no trend, an empty cell reads as the edge's baseline, or else as average.
        """
        recent, baseline = self.scaled(recent, baseline)
        if self.trend:
            recent, baseline = self.trend.mended(recent, baseline)
        else:
            baseline = np.where(np.isfinite(baseline), baseline, np.float32(0))
            recent = np.where(np.isfinite(recent), recent, baseline[:, None])
        return {"recent": recent, "baseline": baseline, "age_s": np.asarray(age_s, np.float32)}

    def is_strange(self, baseline: Floats, rows: int) -> bool:
        """Whether the raw mean of so many first rows is unlike that of any edge trained on."""
        leeway = sqrt(BASELINE_ROWS / min(rows, BASELINE_ROWS))
        return bool(
            self.trend and self.trend.is_strange(self.scaled(baseline, baseline)[1], leeway)
        )

    def typical(self, batch: int) -> Feed:
        """A feed of average rows."""
        rows = np.tile(np.array(self.scaling.mean, np.float32), (batch, self.steps, 1))
        return self.feed(rows, rows[:, 0], np.ones(batch))

    def feed_life(self, rows: Floats, age_s: ArrayLike, at: NDArray[np.intp] | None = None) -> Feed:
        """The feed at each of a life's rows, which are (n, these columns), as if served live.

        With `at`, only at the rows that it numbers.
        """
        now = np.arange(len(rows)) if at is None else at
        baseline = baselines_at(rows, np.arange(min(len(rows), BASELINE_ROWS)), now)
        return self.feed(recent_at(rows, now, self.steps), baseline, np.asarray(age_s)[now])


class PassInputs(Struct, frozen=True, tag="passes"):
    """A model of waveforms. It may use only some of the channels that a pass holds."""

    shape: PassShape
    channels: tuple[str, ...]
    scaling: Scaling

    def feed(self, waveforms: Floats, age_s: ArrayLike) -> Feed:
        """`waveforms` is (batch, the shape's channels, samples)."""
        used = waveforms[:, [self.shape.channels.index(name) for name in self.channels]]
        scaled = np.nan_to_num(self.scaling.apply(used.swapaxes(1, 2)), posinf=0, neginf=0)
        return {
            "waveform": np.ascontiguousarray(scaled.swapaxes(1, 2)),
            "age_s": np.asarray(age_s, np.float32),
        }

    def typical(self, batch: int) -> Feed:
        """A feed of average waveforms."""
        size = (batch, len(self.shape.channels), self.shape.samples)
        return self.feed(np.full(size, np.nan, np.float32), np.ones(batch))


def context_column(name: str, value: str) -> str:
    """A condition that is text is read as a column of 0 or 1 for each value that a model knows."""
    return f"{name}{_IS}{value}"


def context_values(columns: Sequence[str], context: Mapping[str, str]) -> dict[str, float]:
    """The value of each of a model's columns that stands for a condition that is text."""
    holding = {context_column(name, value) for name, value in context.items()}
    return {column: float(column in holding) for column in columns if _IS in column}


def first_cuts_mean(rows: Floats | Sequence[Floats]) -> Floats:
    """By column, leaving out empty cells; NaN where all are empty."""
    return mean_of_known(np.asarray(rows), axis=0)


def recent_at(rows: Floats, at: NDArray[np.intp], steps: int) -> Floats:
    """What serving remembers of a life's rows at each of those that `at` numbers."""
    recent: Floats = rows[np.maximum(at[:, None] + np.arange(1 - steps, 1), 0)]
    return recent


def baselines_at(rows: Floats, firsts: NDArray[np.intp], at: NDArray[np.intp]) -> Floats:
    """The baseline that serving has at each of the rows that `at` numbers.

    `firsts` numbers the first steady rows.
    """
    means = [first_cuts_mean(rows[firsts[:count]]) for count in range(len(firsts) + 1)]
    baselines: Floats = np.stack(means)[np.searchsorted(firsts, at, "right")]
    return baselines


@lru_cache(maxsize=256)
def _rises(columns: tuple[str, ...]) -> NDArray[np.bool_]:
    return np.array([is_rise(column) for column in columns])
