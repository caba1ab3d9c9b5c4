"""A control reports only changes, so each level is held, and sampled at a steady rate."""

import math
from collections.abc import Iterator

import numpy as np

from edgelife.messages import SECOND_NS, Block

TASK = "control"
RATE_HZ = 10
_PERIOD_NS = SECOND_NS // RATE_HZ


class HeldLevels:
    def __init__(self, machine_id: str, path: str) -> None:
        self._machine_id, self._path = machine_id, path
        self._since_ns: int | None = None
        self._count = 0

    def interrupt(self) -> None:
        self._since_ns = None

    def between(self, levels: dict[str, float], start_ns: int, end_ns: int) -> Iterator[Block]:
        if all(map(math.isnan, levels.values())):
            self.interrupt()
            return
        if self._since_ns is None:
            self._since_ns, self._count = start_ns, 0
        first = self._count
        self._count = max(first, math.ceil((end_ns - self._since_ns) / _PERIOD_NS))
        if self._count > first:
            samples = np.repeat(np.array(list(levels.values()), np.float32), self._count - first)
            yield Block(
                machine=self._machine_id,
                seq=0,
                time_ns=self._since_ns + first * _PERIOD_NS,
                task=TASK,
                acquisition=self._since_ns // 1000,
                first=first,
                rate_hz=float(RATE_HZ),
                channels=tuple(levels),
                data=samples.data.cast("B"),
                path=self._path,
            )
