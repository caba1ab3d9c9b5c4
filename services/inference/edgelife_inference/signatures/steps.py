"""Looks for a step along a tool's trail: up, as a chip makes, or down, as a change of edge does."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgelife_inference.signatures.trail import Span, Trail

_OWN_STEP = 0.12
"""A chip raises the load by this much more than the other tools' have risen."""
_BATCH_ROUNDS = 6
_GREATEST_BATCH = 0.22
"""No batch of stock is harder than the last by more."""


class Drop(NamedTuple):
    """The load has stepped down, and stayed there."""

    at_s: float
    is_plain: bool
    """It had risen as wear makes it, and is now a fresh edge's."""


def step_up(
    trail: Trail, span: Span, jump: float, doubt: float, cut_share: float, stock: float
) -> float | None:
    """By how much the cut's load is too high to be wear, if it has been for two rounds.

    A `jump` within the round before the last, beyond the usual, is evidence enough of it, since
    stock moves a whole part. Without one, the step must exceed the other tools' shift, `stock`.
    """
    loads: list[float] = trail.loads(span.start_s)[-12:].tolist()
    if len(loads) < 5 or loads[-1] < min(loads[-5:-2]) + 0.08 * cut_share:
        return None
    if not jump and loads[-1] < max(loads[:-3]) + 0.03:  # it has been as high before
        return None
    # With no jump to date it, the step may have come late in the round before those two.
    after = 2 if jump else 3
    if (curve := trail.without_last(after).curve(span)) is None:
        return None
    ages = [end_s - span.start_s for end_s in trail.ends_s(after + 1)]
    before, last = (
        (load - float(curve.now[0]) - max(0.0, curve.pace) * (age / ages[0] - 1)) / cut_share
        for load, age in zip(loads[-2:], ages[-2:], strict=True)
    )
    scatter = trail.scatter * (1 + 2 / (trail.steps + 2))  # a few rounds may all have been alike
    noise = math.hypot(scatter, doubt) / cut_share
    softer = min(max(-stock, 0.0), 0.05)
    if jump and last > max(0.11, 0.255 - 1.4 * jump - softer, (1.3 if jump > 0.1 else 1.8) * noise):
        return last
    sd = math.sqrt(scatter**2 / 2 + min(curve.now_variance, scatter**2 / 3) + doubt**2 / 2)
    step = (before + last) / 2
    least = 0.18 + 0.015 * max(0, 8 - len(loads))  # a new edge's run-in is a step of its own
    least = max(max(least, 3.8 * sd / cut_share) - softer, stock + _OWN_STEP)
    return step if min(before, last) > 0.1 and step > least else None


def shift(trail: Trail, since_s: float) -> float | None:
    """The last two rounds' load over that of a few rounds before; None if too few have followed."""
    loads: list[float] = trail.loads(since_s)[-8:].tolist()
    return sum(loads[-2:]) / 2 - sum(loads[:-3]) / (len(loads) - 3) if len(loads) > 4 else None


def drop(
    trail: Trail, span: Span, usual: float | None, may_infer: bool, doubt: float
) -> Drop | None:
    """Each drop is given once. A doubtful one first has a few rounds to become plain.

    `usual` is the load of the tool's other edges when fresh.
    """
    loads: list[float] = trail.loads(max(span.start_s, trail.judged_s))[-14:].tolist()
    if len(loads) < 5 or max(loads[:-2]) - max(loads[-2:]) < 0.08:
        return None
    scatter = math.hypot(trail.scatter, doubt / 3)
    sds, after = _greatest_drop(loads, scatter)
    if sds < 3 or (curve := (earlier := trail.without_last(after)).curve(span)) is None:
        return None
    at_s, low = trail.ends_s(after + 1)[0], sum(loads[-after:]) / after
    high = min(float(curve.now[0]), max(loads[-after - 3 : -after]))
    sds = (high - low) / math.sqrt(scatter**2 / after + min(curve.now_variance, scatter**2 / 3))
    if sds < 4.5 or high - low < max(0.1, 0.08 + doubt) or after < (2 if sds > 7 else 3):
        return None
    worn = earlier.loads(span.start_s)
    if _ends_a_batch(worn, high, low):
        return None
    fresh = float(curve.fresh[0]) if usual is None else usual
    # Wear has been on its way for long.
    was_wear = worn[len(worn) // 2 : max(len(worn) * 7 // 8, 2)].mean() - fresh > 0.04
    slack = 0.08 + 2 * trail.scatter / math.sqrt(after)
    is_fresh = low < fresh + slack and (
        low > fresh - slack or (not span.known_age and usual is None)
    )
    is_plain = (
        sds > 4.8
        and high - low > 0.12 + 1.5 * doubt
        and is_fresh
        and (was_wear or low < fresh - 0.1)
    )
    if not ((is_plain and may_infer) or after >= 5):
        return None
    trail.judged_s = at_s
    return Drop(at_s, bool(is_plain and may_infer))


def _greatest_drop(loads: list[float], scatter: float) -> tuple[float, int]:
    """In standard deviations, and how many rounds have followed it."""
    drops = []
    for after in range(1, min(8, len(loads) - 2)):
        before = loads[-after - 4 : -after]
        fall = sum(before) / len(before) - sum(loads[-after:]) / after
        drops.append((fall / (scatter * math.sqrt(1 / after + 1 / len(before))), after))
    return max(drops)


def _ends_a_batch(loads: NDArray[np.float32], high: float, low: float) -> bool:
    """Hard stock comes at once, and when it goes, the load is no lower than before it came."""
    if high - low > _GREATEST_BATCH or len(loads) < 2 * _BATCH_ROUNDS:
        return False
    means = np.convolve(loads, np.full(_BATCH_ROUNDS, 1 / _BATCH_ROUNDS), "valid")
    before, since = means[:-_BATCH_ROUNDS], means[_BATCH_ROUNDS:]
    return bool(((since - before > 0.65 * (high - low)) & (before < low + 0.04)).any())
