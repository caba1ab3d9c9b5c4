"""Plays a data set as the records that the features service would have made of it."""

from collections.abc import Iterator, Sequence
from heapq import merge

import numpy as np

from edgelife.columns import pack_columns
from edgelife.dataset import Dataset, Description, Life
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, ChangeReason, Inspection, NewEdge, Pass, Record, Window

_BY = "replay"
_TICK = -1


def dataset_records(
    dataset: Dataset,
    machine: str,
    start_ns: int,
    *,
    tool: str = "",
    load: str | None = None,
    inspect_every_s: float | None = None,
    ticks_s: Sequence[float] = (),
) -> Iterator[Record]:
    """The lives one after another, each on a new edge and with its own ages, not yet numbered.

    Wear is read only if `inspect_every_s` is given, and then only where it was measured, about
    that much cutting apart. `load` names the channel that stands for the load. At each of the
    ages in `ticks_s`, which rise, a window with no values tells of the cutting between two rows.
    """
    now_ns = start_ns
    reason: ChangeReason = "job_change"
    load_column = _load_column(dataset.about, load) if load else None
    for life in dataset.lives:
        yield NewEdge(machine, 0, now_ns, f"{life.name[:100]}@{now_ns}", _BY, tool, reason)
        for record in _play(
            life, dataset.about, machine, tool, now_ns, load_column, inspect_every_s, ticks_s
        ):
            yield record
            now_ns = record.time_ns
        now_ns += SECOND_NS
        reason = "worn" if life.failed else "scheduled"
    if reason == "worn":
        yield NewEdge(machine, 0, now_ns, f"after@{now_ns}", _BY, tool, reason)


def _play(
    life: Life,
    about: Description,
    machine: str,
    tool: str,
    now_ns: int,
    load_column: int | None,
    inspect_every_s: float | None,
    ticks_s: Sequence[float],
) -> Iterator[Record]:
    columns = pack_columns([(about.columns, ())])
    conditions = {name: about.columns.index(name) for name in about.conditions}
    passes = dict(zip(life.pass_rows.tolist(), life.waveforms, strict=True))
    values = np.where(np.abs(life.values) < 1e30, life.values, np.nan).astype("<f4")
    steady = about.steady_rows(life).tolist()
    ticks = [
        (age_s, _TICK) for age_s in np.setdiff1d(ticks_s, life.age_s) if age_s < life.age_s[-1]
    ]
    moments = merge(ticks, zip(life.age_s.tolist(), range(len(steady)), strict=True))
    inspected_s = measured_s = played_s = 0.0
    for age_s, row in moments:
        cut_s, played_s = float(age_s - played_s), age_s
        start_ns, now_ns = now_ns, now_ns + max(1, round(cut_s * SECOND_NS))
        if row == _TICK:
            yield Window(machine, 0, now_ns, start_ns, tool, cut_s, False, pack_columns([]), b"")
            continue
        known = {name: float(values[row, column]) for name, column in conditions.items()}
        load = np.nan if load_column is None else float(values[row, load_column])
        yield Window(
            machine,
            0,
            now_ns,
            start_ns,
            tool,
            cut_s,
            steady=steady[row],
            columns=columns,
            data=values[row].tobytes(),
            load=None if np.isnan(load) else load,
            conditions={name: value for name, value in known.items() if not np.isnan(value)},
        )
        if about.pass_shape and row in passes:
            yield Pass(machine, 0, now_ns, start_ns, tool, about.pass_shape, passes[row].tobytes())
        if inspect_every_s is None or not life.measured[row]:
            continue
        # The reading nearest to when one is due, so that "30 s" skips none that are 29 s apart.
        spacing_s, measured_s = life.age_s[row] - measured_s, float(life.age_s[row])
        if measured_s + spacing_s / 2 >= inspected_s + inspect_every_s:
            inspected_s = measured_s
            flutes_um = (float(life.wear_um[row]),)
            yield Inspection(machine, 0, now_ns, f"inspection@{now_ns}", _BY, tool, flutes_um)


def _load_column(about: Description, load: str) -> int:
    names = [name.casefold() for name in about.columns]
    for wanted in (f"{load}_rms".casefold(), load.casefold()):
        if wanted in names:
            return names.index(wanted)
    raise UserError(f"the machine's load is {load}, but the data set has no column {load}_rms")
