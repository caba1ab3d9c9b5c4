"""A shop's own recordings of cuts, listed in an index with the wear that was measured."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.plant import Machine
from edgelife.plant.signals import Channel, Passes
from edgelife.tables import Table, read_table
from edgelife_daq.recordings import Recording, open_recording
from edgelife_training.importing import flutes, labels
from edgelife_training.importing.cuts import RecordedCut, Track, measure_cuts
from edgelife_training.importing.labels import Floats, Rows
from edgelife_training.importing.leaks import refuse_hindsight
from edgelife_training.importing.rises import Rises

log = logging.getLogger(__name__)


def import_recordings(
    index: Path,
    *,
    rate_hz: float | None = None,
    time: str | None = None,
    wear_unit: str | None = None,
    machine: Machine | None = None,
    window_s: float | None = None,
    ignore: Sequence[str] = (),
    track: Track = iter,
) -> Dataset:
    """Without a `machine`, all channels are used, and passes are kept. Raises UserError.

    Each of `ignore` is a column of the index, or else of the recordings.
    """
    table = read_table(index)
    ignored = set(filter(None, map(table.find, ignore)))
    channels = [name for name in ignore if not table.find(name)]
    open_cut = partial(open_recording, rate_hz=rate_hz, time=time, ignore=channels)
    texts = [n for n in map(table.find, labels.NAMED_CONDITIONS) if n and n not in ignored]
    contexts = labels.read_contexts(table, texts, labels.rows_by_life(table, "life"))
    cuts = _read_index(table, open_cut, wear_unit, [*ignored, *texts])
    names = _signals(cuts[0].open())
    if machine is None:
        machine = Machine.model_validate({}).model_copy(
            update={"passes": Passes.model_construct(channels=names)}
        )
    changes = {
        "channels": machine.channels or dict.fromkeys(names, Channel.model_validate({})),
        "window_s": window_s or machine.window_s,
    }
    dataset = measure_cuts(cuts, machine.model_copy(update=changes), track, rises=Rises())
    return dataset.with_lives(replace(life, context=contexts[life.name]) for life in dataset.lives)


def _signals(recording: Recording) -> tuple[str, ...]:
    """Its channels, without those that only number the samples."""
    recording.name_as(())
    counters = {
        name
        for chunk in islice(recording.chunks(), len(recording.tasks))
        for name, steps in zip(chunk.channels, np.diff(chunk.samples), strict=True)
        if len(steps) > 1 and 0 < steps.min() == steps.max()
    }
    if counters:
        log.info("left out, since they only count samples: %s", ", ".join(sorted(counters)))
    return tuple(name for name in recording.names if name not in counters) or recording.names


def _read_index(
    table: Table,
    open_cut: Callable[[Path], Recording],
    wear_unit: str | None,
    ignore: Sequence[str],
) -> list[RecordedCut]:
    paths = _read_paths(table)
    lives = labels.rows_by_life(table, "life")
    named = table.find("wear_um", "wear_mm", "wear", "flank_wear", "vb", "vb_um", "vb_mm")
    wear = flutes.wear_columns(table, [named] if named else [], ignore)
    age, failed = table.find("age_s", "age_min", "age"), table.find("failed")
    unknown = np.full(len(table), np.nan)
    wear_um = flutes.worst_wear_um(table, wear, wear_unit)
    age_s = labels.read_age_s(table, age, lives) if age else unknown
    ends = labels.read_failures(table, failed, lives, has_wear=bool(wear))
    taken = {table.require(name) for name in ("file", "life", *wear, age, failed, *ignore) if name}
    conditions = _read_conditions(table, taken, age_s, lives)

    cuts = []
    for life, rows in lives.items():
        for row in rows[ends.get(life, len(rows)) :]:
            log.warning("left out %s: it follows the failure of life %s", paths[row], life)
        cuts += [
            RecordedCut(
                str(paths[row]),
                life,
                partial(open_cut, paths[row]),
                wear_um[row],
                age_s[row],
                {name: values[row] for name, values in conditions.items()},
                failed=life in ends,
            )
            for row in rows[: ends.get(life)]
        ]
    return cuts


def _read_paths(table: Table) -> list[Path]:
    """All are checked first, so that a slip in the last row does not wait for the long work."""
    rows: dict[Path, int] = {}
    paths = [table.path.parent / cell.replace("\\", "/") for cell in table.texts("file")]
    for row, path in enumerate(paths):
        if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a name too long)
            raise table.mistake(row, "file", "is no file; give its path from the index's folder")
        if (earlier := rows.setdefault(path.resolve(), row)) != row:
            problem = f"is on line {table.lines[earlier]} too; list each recording once"
            raise table.mistake(row, "file", problem)
    return paths


def _read_conditions(
    table: Table, taken: set[str], age_s: Floats, lives: dict[str, Rows]
) -> dict[str, Floats]:
    conditions = labels.read_other_numbers(table, taken)
    clock = np.arange(len(table), dtype=np.float64) if np.isnan(age_s).any() else age_s
    for name, values in conditions.items():
        cure = f'leave it out with --ignore "{name}"'
        if labels.WEAR_NAME.search(name):
            raise UserError(
                f'{table.path}: "{name}" would be a cutting condition, but looks like wear; '
                f"name it wear_um, wear_mm or like flute_1, or {cure}"
            )
        refuse_hindsight(table, name, values, clock, lives.values(), cure)
    return conditions
