"""How much of an operation's load is missing from a cut, moment by moment.

This is a cumulative-sum test. Each moment adds what its load lacks of about half the usual, or
takes away what it has above that, and the sum never goes below zero. It is in seconds of the
operation's mean load, so a load that has gone adds about half a second to it each second.
"""

import math
from typing import NamedTuple

import numpy as np

from edgelife_inference.signatures.whole_cut import Floats

_HALF = 0.58
_LIGHTEST, _HEAVIEST = 0.6, 1.3
"""How far stock, or an edge that no one declared, may move a whole cut."""
_TO_TELL_S = 0.1
"""So much of a cut must be seen before its own level is believed."""
_SPIKE, _SPIKE_S = 1.7, 0.2
_LIGHT = 0.4
"""A spike stands above this load too, or the noise of an approach would pass for one."""


class Overlay(NamedTuple):
    """A cut's load over its operation's. Both are in units of the operation's mean load."""

    loads: Floats
    usual: Floats
    step_s: float

    def shortfalls_s(self) -> Floats:
        loads, usual, doubt = self.loads, self.usual, _TO_TELL_S / self.step_s
        own = (np.minimum(loads, 2 * usual).cumsum() + _LIGHTEST * doubt) / (usual.cumsum() + doubt)
        expected = _HALF * usual * np.minimum(np.maximum(own, _LIGHTEST), _HEAVIEST)
        sums = (expected - np.maximum(loads, 0)).cumsum() * self.step_s
        lacking: Floats = sums - np.minimum.accumulate(np.minimum(sums, 0))
        return lacking

    def has_spiked(self, slack_s: float) -> bool:
        """Whether the load leapt just before it last bore. `slack_s` is the doubt in its timing."""
        if not (end := self._borne()):
            return False
        first, slack = max(0, end - 1 - round(_SPIKE_S / self.step_s)), round(slack_s / self.step_s)
        peak = first + int(self.loads[first:end].argmax())
        usual = self.usual[max(0, peak - slack) : peak + slack + 1].max()
        return bool(self.loads[peak] > _SPIKE * max(usual, _LIGHT) + 0.1)

    def unlikeness(self, spiked: bool) -> tuple[float, float]:
        """Of the cut while it bore: the logarithm of its level, and its misfit of shape.

        Its entry and its last moment are left out, since they fall anywhere within a step.
        """
        end = self._borne() - 1 - spiked * round(_SPIKE_S / self.step_s)
        loads, usual = self.loads[1 : max(2, end)], self.usual[1 : max(2, end)]
        if not self._borne() or loads.sum() <= 0 or usual.sum() <= 0:
            return -math.inf, math.inf
        level = float(loads.sum() / usual.sum())
        if len(loads) < 3:  # too little to measure: it need only have come in
            return min(0.0, math.log(level) + 0.3), 0.0
        return math.log(level), float(np.abs(loads / level - usual).sum() / usual.sum())

    def _borne(self) -> int:
        """How many steps there are, up to the last that bore a load."""
        bearing = np.flatnonzero(self.loads > np.maximum(_HALF * self.usual, 0.3))
        return int(bearing[-1]) + 1 if bearing.size else 0
