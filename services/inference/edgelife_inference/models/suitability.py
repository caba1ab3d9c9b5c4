"""Whether a model may speak: for this tool at all, and of this window."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from edgelife.bundle import Manifest
from edgelife.columns import belongs_to
from edgelife.inputs import PassInputs, RowInputs
from edgelife.messages import Fault, Window
from edgelife.plant import Machine, Tool
from edgelife_inference.models.rows import FirstCuts

_OVERRIDE = "feed_override_pct"
_ALIKE = 0.05
"""Rates, windows and overrides this close are the same; a driver turns 50 kHz into 51.2."""
_DOUBTFUL = 1.5


class Verdict(NamedTuple):
    caveat: str = ""
    doubt: float = 1.0
    withheld: bool = False


SOUND = Verdict()


def misfit(manifest: Manifest, machine: Machine, tool: Tool) -> str:
    """Why the plant file rules this model out for the tool; empty if it does not."""
    limit_um = manifest.prior.limit_um
    if tool.limit_um and not math.isclose(tool.limit_um, limit_um):
        return f"it was trained for a limit of {limit_um:g} µm, not {tool.limit_um:g} µm"
    if manifest.inputs is None or not machine.live:
        return ""
    if isinstance(manifest.inputs, PassInputs):
        if not machine.passes or machine.passes.shape != manifest.inputs.shape:
            return f"it needs the machine's passes set as {manifest.inputs.shape}"
    elif manifest.window_s and not _alike(manifest.window_s, machine.window_s):
        return f"it was trained on windows of {manifest.window_s:g} s, not {machine.window_s:g} s"
    for name, channel in machine.channels.items():
        trained_hz = manifest.rates_hz.get(name)
        if trained_hz and channel.rate_hz and not _alike(trained_hz, channel.rate_hz):
            return f"it was trained on {name} at {trained_hz:g} Hz, not {channel.rate_hz:g} Hz"
    return ""


def judge_sensors(faults: Mapping[str, Fault], inputs: RowInputs | PassInputs) -> Verdict:
    verdict = SOUND
    for channel, fault in faults.items():
        if isinstance(inputs, PassInputs):
            used = channel in inputs.channels
        else:
            used = any(belongs_to(column, channel) for column in inputs.columns)
        if used and fault != "clipped":
            return Verdict(f"{channel} is {fault.replace('_', '-')}", withheld=True)
        if used:
            verdict = Verdict(f"{channel} is clipping", _DOUBTFUL)
    return verdict


def judge_feed(window: Window, first_cuts: FirstCuts, inputs: RowInputs) -> Verdict:
    """An override moves the forces as wear does, and a model that is not told cannot know."""
    override = window.conditions.get(_OVERRIDE, 100.0)
    if _alike(override, 100.0) or _OVERRIDE in inputs.columns:
        return SOUND
    unchanged = _alike(override, first_cuts.windows[0].conditions.get(_OVERRIDE, 100.0))
    return Verdict(f"the feed override is at {override:.0f}%", _DOUBTFUL, withheld=not unchanged)


def judge_drift(excess_sd: float) -> Verdict:
    """A worn edge runs a little past what training saw; far past it, something else changed."""
    if excess_sd <= 1:
        return SOUND
    if excess_sd <= 10:
        return Verdict("the signals are outside what the model was trained on", min(excess_sd, 3))
    return Verdict("the signals are far from what the model was trained on", withheld=True)


def worse(first: Verdict, second: Verdict) -> Verdict:
    return first if (first.withheld, first.doubt) >= (second.withheld, second.doubt) else second


def _alike(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_ALIKE)
