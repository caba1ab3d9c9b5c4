"""Runs a whole recording through the stage, as the live chain would see it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
from msgspec import structs

from edgelife.columns import column_names
from edgelife.errors import BadRecordError, UserError
from edgelife.messages import SECOND_NS, Context, Record, Watermark, Window
from edgelife.plant import Machine
from edgelife_features.machine import MachineFeatures, MachineState

_FALL_TO_AIR = 0.5  # of the level of a cut
# With air at both ends, it may be this share of a cut that lasts two windows, and of one.
_SLIGHT_CUT = 0.75
_BRIEF_CUT = 0.25
_RESPONDING_SHARE = 0.25  # of the channels


def cut_recording(machine: Machine, records: Callable[[], Iterable[Record]]) -> Iterator[Record]:
    """A recording's windows, passes and gaps, with or without air at its ends.

    `records` is called twice, and gives the same records each time; they need no numbers.
    Raises UserError if one makes no sense.
    """
    return _outputs(machine, records(), starts_in_cut(machine, records()))


def starts_in_cut(machine: Machine, records: Iterable[Record]) -> bool:
    """What `Context.starts_in_cut` should say of a recording: true unless it opens with air."""
    unadorned = machine.model_copy(update={"passes": None, "hop_s": None})
    windows = [each for each in _outputs(unadorned, records, True) if isinstance(each, Window)]
    shortest_ns = machine.window_s * SECOND_NS / 2
    windows = [
        each
        for each in windows
        if each.columns == windows[-1].columns and each.time_ns - each.start_ns >= shortest_ns
    ]
    if len(windows) < 2:
        return True
    names = column_names(windows[0].columns)
    channels = [name.removesuffix("_rms") for name in names if name.endswith("_rms")]
    columns = [
        [names.index(f"{channel}_rms"), names.index(f"{channel}_std")]
        for channel in ([machine.load] if machine.load in channels else channels)
    ]
    if not columns:
        return True
    levels = np.nan_to_num([each.values[columns] for each in windows])
    first, ends = levels[0], np.maximum(levels[0], levels[-1])
    sustained = np.minimum(levels[1:], levels[:-1]).max(axis=0)
    is_air = (
        (first < _FALL_TO_AIR * sustained)
        | (ends < _SLIGHT_CUT * sustained)
        | (ends < _BRIEF_CUT * levels.max(axis=0))
    )
    # An exit widens a steady load's spread too, but then the level ends up below the first.
    rms = levels[:, :, 0]
    opens_with_air = is_air.any(axis=1) & (rms.min(axis=0) >= _FALL_TO_AIR * rms[0])
    return bool(opens_with_air.mean() < _RESPONDING_SHARE)


def _outputs(machine: Machine, records: Iterable[Record], in_cut: bool) -> Iterator[Record]:
    stream = iter(records)
    if (first := next(stream, None)) is None:
        return
    features = MachineFeatures(first.machine, machine, MachineState())
    opening = Context(first.machine, 0, first.time_ns, starts_in_cut=in_cut)
    ending = Watermark(first.machine, 0, first.time_ns, final=True)
    for seq, record in enumerate(chain([opening, first], stream, [ending]), 1):
        try:
            yield from features.take(structs.replace(record, seq=seq))
        except BadRecordError as error:
            raise UserError(f"the recording cannot be cut into windows: {error}") from error
