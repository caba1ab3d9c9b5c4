"""What each kind of sensor sees of a simulated cut."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgelife.messages import SECOND_NS
from edgelife.messages.signals import BLOCK_BYTES
from edgelife.plant.signals import Channel
from edgelife_daq.simulator.machining import Move

DEFAULT_RATE_HZ = 2000.0
DEFAULT_CHANNELS = {
    name: Channel.model_validate({"kind": kind, "unit": unit, "rate": DEFAULT_RATE_HZ})
    for name, kind, unit in [
        ("force_x", "force", "N"),
        ("force_y", "force", "N"),
        ("force_z", "force", "N"),
        ("vibration", "vibration", "g"),
        ("spindle_current", "current", "A"),
    ]
}

_MAINS_HZ = 50.0
_ENTRY_S = 0.4
_KIENZLE_EXPONENT = 0.75  # force grows more slowly than the chip's thickness
_WORN_UM = 250.0
_FLUTTER = 0.015  # of the force from block to block, as chips form and break
_NOISE_OFFSETS = 2**20


@dataclass(frozen=True, slots=True)
class Process:
    speed_rpm: float
    feed_mm_min: float
    teeth: int
    ripple: float
    """How strongly the cut beats at the tooth-passing rate. On a lathe that is only runout."""


PROCESSES = {"turning": Process(1140, 230, 1, 0.1), "milling": Process(3180, 640, 4, 1.0)}


class _Response(NamedTuple):
    idle: float
    idle_noise: float
    level: float
    """Like the next two, what a sharp edge adds in cut."""
    noise: float
    ripple: float
    wear_gain: float
    """How much those three have grown at 250 µm."""
    mains: float = 0.0


# Channels of one kind take these in turn. Rubbing on the flank raises the feed and passive
# forces more than the cutting force.
_RESPONSES = {
    "force": [
        _Response(0, 2, 600, 18, 240, 0.5),
        _Response(0, 2, 280, 12, 110, 0.8),
        _Response(0, 2, 170, 9, 60, 1.0),
    ],
    "vibration": [_Response(0, 0.05, 0, 0.6, 0.7, 0.8), _Response(0, 0.05, 0, 0.4, 0.4, 0.5)],
    "sound": [_Response(0, 0.2, 0, 1.0, 0.8, 0.5)],
    "acoustic_emission": [_Response(0, 0.01, 0, 0.25, 0, 1.0)],
    "current": [_Response(1.2, 0.02, 3, 0.06, 0.2, 0.5)],
    "power": [_Response(0.8, 0.02, 2.5, 0.05, 0.1, 0.5)],
    "voltage": [_Response(0, 1, 0, 0.5, 0, 0, mains=325)],
    "other": [_Response(1, 0.02, 1, 0.05, 0, 0.5)],
}


def tasks_for(channels: Mapping[str, Channel], process: Process) -> list["Task"]:
    """A task for each rate, in the order of the channels."""
    seen: Counter[str] = Counter()
    by_rate: defaultdict[float, dict[str, _Response]] = defaultdict(dict)
    for name, channel in channels.items():
        turns = _RESPONSES[channel.kind]
        by_rate[channel.rate_hz or DEFAULT_RATE_HZ][name] = turns[seen[channel.kind] % len(turns)]
        seen[channel.kind] += 1
    return [Task(rate_hz, responses, process) for rate_hz, responses in by_rate.items()]


class Task:
    """The channels that share a rate."""

    def __init__(self, rate_hz: float, responses: Mapping[str, _Response], process: Process):
        self.name = f"{rate_hz:.10g}Hz"
        self.rate_hz = rate_hz
        self.channels = tuple(responses)
        self.longest_block_s = (BLOCK_BYTES // (4 * len(responses)) - 2) / rate_hz
        table = np.array(list(responses.values()), np.float32).T[..., None]
        self._idle, self._idle_noise, self._level, self._noise = table[:4]
        self._ripple, self._wear_gain, self._mains = table[4] * process.ripple, *table[5:]
        self._tooth_hz = process.teeth * process.speed_rpm / 60

    def sample(
        self, move: Move, time_ns: int, first: int, count: int, rng: np.random.Generator
    ) -> NDArray[np.float32]:
        """`count` samples of each channel, from index `first`, which falls at `time_ns`."""
        samples = _noise_rows(count)[rng.integers(_NOISE_OFFSETS, size=len(self.channels))]
        if move.cutting:
            effort = move.hardness * move.feed**_KIENZLE_EXPONENT * rng.normal(1, _FLUTTER)
            worn = move.wear_um(time_ns) / _WORN_UM
            load = effort * (1 + self._wear_gain * worn) * self._engagement(move, time_ns, count)
            samples *= self._idle_noise + self._noise * load
            samples += self._idle + self._level * load
            self._add_tone(samples, self._ripple * load, self._tooth_hz, first)
        else:
            samples *= self._idle_noise
            if move.running:
                samples += self._idle
        self._add_tone(samples, self._mains, _MAINS_HZ, first)
        return samples

    def _engagement(self, move: Move, time_ns: int, count: int) -> NDArray[np.float32] | float:
        """Rises from 0 to 1 as the edge enters the work, and falls as it leaves."""
        since_s = (time_ns - move.start_ns) / SECOND_NS
        until_s = (move.end_ns - time_ns) / SECOND_NS
        if min(since_s, until_s - count / self.rate_hz) >= _ENTRY_S:
            return 1.0
        offset_s = np.arange(count, dtype=np.float32) / self.rate_hz
        return np.clip(np.minimum(since_s + offset_s, until_s - offset_s) / _ENTRY_S, 0, 1)

    def _add_tone(
        self, samples: NDArray[np.float32], amplitude: NDArray[np.float32], hz: float, first: int
    ) -> None:
        """A tone above half the rate is left out, as an input's anti-alias filter would."""
        if 2 * hz < self.rate_hz and amplitude.any():
            step = math.tau * hz / self.rate_hz
            phase = np.arange(samples.shape[1], dtype=np.float32) * step + first * step % math.tau
            samples += amplitude * np.sin(phase)


@cache
def _noise() -> NDArray[np.float32]:
    """Copying from a random place in this is far cheaper than drawing fresh noise."""
    return np.random.default_rng(0).standard_normal(_NOISE_OFFSETS + BLOCK_BYTES // 4, np.float32)


@lru_cache(maxsize=64)
def _noise_rows(count: int) -> NDArray[np.float32]:
    return sliding_window_view(_noise(), count)
