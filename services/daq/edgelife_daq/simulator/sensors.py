"""What each kind of sensor sees of a simulated machine."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgelife.messages.signals import BLOCK_BYTES
from edgelife.plant.signals import Channel
from edgelife.plant.simulator import SimulatorSource
from edgelife_daq.simulator.mechanics import Mechanics
from edgelife_daq.simulator.programs import PROCESSES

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
CONTROL_LOAD = "spindle_load"

_MAINS_HZ = 50.0
_FLUTTER = 0.015  # of the force, as chips form and break
_FLUTTER_HZ = 10.0
_DRIFT_HZ = 1 / 300  # bearings warm up and cool down
_DRAG_AT_REST = 0.6  # of the drag at the usual speed
_CONTROL_RATE_HZ = 10.0
_LOAD_REFRESH_S = 0.5
_NOISE_OFFSETS = 2**20

Samples = NDArray[np.float32]


class _Response(NamedTuple):
    idle: float
    idle_noise: float
    level: float
    """Like the next two, what a sharp edge adds in cut."""
    noise: float
    ripple: float
    wear_gain: float
    """How fast those three grow with wear, against the spindle's load."""
    mains: float = 0.0
    surge: float = 0.0
    """What the spindle's hardest acceleration adds."""
    hum: float = 0.0
    """What a turning spindle adds at its own rate, in air too."""
    drift: float = 0.0
    travel: float = 0.0
    rattle: float = 0.0
    """The noise of moving axes and of a spindle that changes speed."""


# Channels of one kind take these in turn. Rubbing on the flank raises the feed and passive
# forces more than the cutting force.
_LABORATORY = {
    "force": [
        _Response(0, 2, 600, 18, 240, 1.0),
        _Response(0, 2, 280, 12, 110, 1.6),
        _Response(0, 2, 170, 9, 60, 2.0),
    ],
    "vibration": [_Response(0, 0.05, 0, 0.6, 0.7, 1.6), _Response(0, 0.05, 0, 0.4, 0.4, 1.0)],
    "sound": [_Response(0, 0.2, 0, 1.0, 0.8, 1.0)],
    "acoustic_emission": [_Response(0, 0.01, 0, 0.25, 0, 2.0)],
    "current": [_Response(1.2, 0.02, 3, 0.06, 0.2, 1.0)],
    "power": [_Response(0.8, 0.02, 2.5, 0.05, 0.1, 1.0)],
    "voltage": [_Response(0, 1, 0, 0.5, 0, 0, mains=325)],
    "other": [_Response(1, 0.02, 1, 0.05, 0, 1.0)],
}
# The first current is the spindle's, and the next two are the feed axes'.
_SHOP = _LABORATORY | {
    "force": [each._replace(drift=2, rattle=3) for each in _LABORATORY["force"]],
    "vibration": [each._replace(hum=0.04, rattle=0.06) for each in _LABORATORY["vibration"]],
    "sound": [_Response(0, 0.2, 0, 1.0, 0.8, 1.0, hum=0.1, rattle=0.2)],
    "current": [
        _Response(1.2, 0.06, 3, 0.1, 0.4, 1.0, surge=14, hum=0.12, drift=0.03),
        _Response(0, 0.02, 0.2, 0.05, 0.08, 1.6, drift=0.02, travel=0.7),
        _Response(0, 0.02, 0.1, 0.03, 0.04, 2.0, drift=0.02, travel=-0.45),
    ],
    "power": [_Response(0.8, 0.03, 2.5, 0.06, 0.2, 1.0, surge=12, hum=0.04, drift=0.02)],
}
_LOAD_METER = _Response(6, 0.4, 28, 0.6, 0, 1.0, surge=130, drift=0.2)
"""In percent of the spindle's rating."""


def tasks_for(
    channels: Mapping[str, Channel], source: SimulatorSource, rng: np.random.Generator
) -> list["Sensors"]:
    """A task for each rate, in the order of the channels, and one for the control's load."""
    has_meter = "load" in source.reports
    responses = _SHOP if source.jobs else _LABORATORY
    seen: Counter[str] = Counter()
    by_rate: defaultdict[float, dict[str, _Response]] = defaultdict(dict)
    for name, channel in (channels or ({} if has_meter else DEFAULT_CHANNELS)).items():
        if has_meter and name == CONTROL_LOAD:
            continue
        turns = responses[channel.kind]
        response = turns[seen[channel.kind] % len(turns)]
        if channel.kind == "current" and source.current == "negative":
            flipped = {key: -getattr(response, key) for key in ("idle", "level", "surge", "travel")}
            response = response._replace(**flipped)
        by_rate[channel.rate_hz or DEFAULT_RATE_HZ][name] = response
        seen[channel.kind] += 1
    tasks = [Sensors(rate_hz, each, source, rng) for rate_hz, each in by_rate.items()]
    return [*tasks, LoadMeter(source, rng)] if has_meter else tasks


class Sensors:
    """The channels that share a rate."""

    def __init__(
        self,
        rate_hz: float,
        responses: Mapping[str, _Response],
        source: SimulatorSource,
        rng: np.random.Generator,
    ) -> None:
        self.name = f"{rate_hz:.10g}Hz"
        self.rate_hz = rate_hz
        self.channels = tuple(responses)
        self.longest_block_s = (BLOCK_BYTES // (4 * len(responses)) - 2) / rate_hz
        table = np.array(list(responses.values()), np.float32).T[..., None]
        self._gains = dict(zip(_Response._fields, table, strict=True))
        self._process, self._signed = PROCESSES[source.process], source.current != "magnitude"
        self._rng = rng
        self._flutter_offset, self._drift_offset = rng.integers(_NOISE_OFFSETS, size=2).tolist()

    def sample(self, mechanics: Mechanics, first: int, count: int) -> Samples:
        """`count` samples of each channel, from index `first`."""
        times_s = np.arange(first, first + count) / self.rate_hz
        return self._at(times_s, mechanics, self._white(count))

    def _white(self, count: int) -> Samples:
        starts = self._rng.integers(_NOISE_OFFSETS, size=len(self.channels))
        return np.stack([_noise()[start : start + count] for start in starts])

    def _at(self, times_s: NDArray[np.float64], mechanics: Mechanics, white: Samples) -> Samples:
        gains, process = self._gains, self._process
        flutter = 1 + _FLUTTER * _wander(times_s * _FLUTTER_HZ, self._flutter_offset)
        effort = _single(mechanics.depth.at(times_s) * mechanics.harm.at(times_s) * flutter)
        load = effort * (1 + gains["wear_gain"] * _single(mechanics.rise.at(times_s)))
        rough_load = load * _single(mechanics.roughness.at(times_s))
        rpm, turns = _single(mechanics.rpm.at(times_s)), mechanics.turns.at(times_s)
        speed = rpm / np.float32(process.speed_rpm)
        turning = np.minimum(20 * speed, 1)
        drag = turning * (_DRAG_AT_REST + (1 - _DRAG_AT_REST) * speed)

        noise = gains["idle_noise"] + gains["noise"] * rough_load
        samples = gains["idle"] * drag + gains["level"] * load
        beat = self._tone(turns * process.teeth, rpm * (process.teeth / 60))
        samples += gains["ripple"] * process.ripple * rough_load * beat
        if gains["mains"].any():
            samples += gains["mains"] * self._tone(times_s * _MAINS_HZ, _MAINS_HZ)
        if gains["hum"].any():
            samples += gains["hum"] * turning * self._tone(turns + 0.3, rpm / 60)
        if gains["drift"].any():
            samples += gains["drift"] * _single(_wander(times_s * _DRIFT_HZ, self._drift_offset))
        if any(gains[name].any() for name in ("surge", "travel", "rattle")):
            surge, travel = (_single(x.at(times_s)) for x in (mechanics.surge, mechanics.travel))
            samples += gains["surge"] * (surge if self._signed else abs(surge))
            samples += gains["travel"] * travel
            noise += gains["rattle"] * (travel**2 / 2 + 2 * abs(surge))
            noise += abs(gains["surge"] * surge) * 0.05
        samples += noise * white
        return _single(samples)

    def _tone(self, cycles: NDArray[np.float64], hz: NDArray[np.floating] | float) -> Samples:
        """A tone above half the rate is left out, as an input's anti-alias filter would."""
        return _single(
            np.sin(math.tau * _single(cycles - np.floor(cycles))) * (2 * hz < self.rate_hz)
        )


class LoadMeter(Sensors):
    """A control's spindle load: a whole percentage with no sign, held until it is next read."""

    def __init__(self, source: SimulatorSource, rng: np.random.Generator) -> None:
        super().__init__(_CONTROL_RATE_HZ, {CONTROL_LOAD: _LOAD_METER}, source, rng)
        self.name, self._signed = "control", False
        self._held = max(round((source.poll_s or _LOAD_REFRESH_S) * self.rate_hz), 1)
        self._last = np.zeros((1, 1), np.float32)

    def sample(self, mechanics: Mechanics, first: int, count: int) -> Samples:
        indexes = np.arange(first, first + count)
        is_read = indexes % self._held == 0
        times_s = indexes[is_read] / self.rate_hz
        percent = self._at(times_s, mechanics, self._white(len(times_s)))
        shown = np.round(np.maximum(percent, 0)) * (mechanics.rpm.at(times_s) > 0)
        readings = np.concatenate([self._last, shown], axis=1)
        self._last = readings[:, -1:]
        return _single(readings[:, is_read.cumsum()])


def _single(values: NDArray[np.floating]) -> Samples:
    return values.astype(np.float32, copy=False)


def _wander(steps: NDArray[np.float64], offset: int) -> NDArray[np.float64]:
    """Smooth noise that takes a new value at each whole step, the same whenever it is asked."""
    if not len(steps):
        return steps
    whole = np.arange(math.floor(steps[0]), math.floor(steps[-1]) + 2)
    return np.asarray(np.interp(steps, whole, _noise()[(whole + offset) % _NOISE_OFFSETS]))


@cache
def _noise() -> Samples:
    """Copying from a random place in this is far cheaper than drawing fresh noise."""
    return np.random.default_rng(0).standard_normal(_NOISE_OFFSETS + BLOCK_BYTES // 4, np.float32)
