"""Turns the history of some tools into a data set to train on."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from edgelife import topics, wire
from edgelife.columns import column_names
from edgelife.dataset import Dataset, Description, Life
from edgelife.messages import Pass, PassShape
from edgelife.plant import Plant, Tool
from edgelife_history.joins import SLACK_S, on_edge
from edgelife_history.lives import NEAR_LIMIT, StoredLife, read_lives, settings_of
from edgelife_history.rows import Layout
from edgelife_history.schema import EDGES, LAYOUTS, PASSES, WINDOWS
from edgelife_history.store import History

MAX_BYTES = 2 * 10**9
_ENOUGH_WITH_SIGNALS = 5
_MOSTLY = 0.9
_CLIPPED_SHARE = 0.01
_TIMED_ROWS = 20
_NO_WINDOWS = "without windows from new, or past the size limit"


class Export(NamedTuple):
    dataset: Dataset
    """Oldest life first. It may have no lives."""
    left_out: Counter[str]
    """How many edges, by reason."""

    def __str__(self) -> str:
        lives = self.dataset.lives
        facts = [
            f"{sum(life.failed for life in lives)} came out used up",
            f"{sum(int(life.measured.sum()) for life in lives)} inspections",
            *(f"left out {count} {why}" for why, count in self.left_out.items()),
        ]
        return f"{len(lives)} lives ({'; '.join(facts)})"


@dataclass(frozen=True, eq=False)
class _Cuts:
    """One edge's steady windows."""

    edge: StoredLife
    age_s: NDArray[np.float64]
    layouts: NDArray[np.int64]
    data: list[bytes]
    window_s: float


def export_lives(
    history: History,
    plant: Plant,
    wanted: Callable[[str, str, Tool], bool],
    most: int,
    program: str | None = None,
) -> Export:
    """The latest lives of the tools that are `wanted`, given their machine, name and settings.

    Where too few lives have windows, as on a machine with a control and no sensors, the data set
    has no columns. It then holds how long each edge lasted, which is all that `clock` needs.
    """
    left_out: Counter[str] = Counter()
    with history.database.reading() as connection:
        stored = connection.execute(select(LAYOUTS))
        layouts = {row.id: msgspec.json.decode(row.layout, type=Layout) for row in stored}
        edges = _edges(connection, plant, wanted, most, left_out)
        found: list[_Cuts] = []
        size_bytes = 0
        for edge in edges:
            cuts = _cuts(connection, edge) if size_bytes < MAX_BYTES else None
            if cuts is None:
                left_out[_NO_WINDOWS] += 1
            elif program is not None and _share_under(program, cuts, layouts) < _MOSTLY:
                left_out["cut under other programs"] += 1
            else:
                found.append(cuts)
                size_bytes += sum(map(len, cuts.data))
        timed = [edge for edge in edges if edge.cut_s]
        if program is None and len(found) < min(_ENOUGH_WITH_SIGNALS, len(timed)):
            del left_out[_NO_WINDOWS]
            lives = tuple(map(_timed_life, reversed(timed)))
            return Export(Dataset(Description(columns=()), lives), left_out)

        about, alike = _describe(plant, found, layouts)
        left_out["with another window length"] += len(found) - len(alike)
        lives = tuple(_life(connection, cuts, about, layouts) for cuts in reversed(alike))
    return Export(Dataset(about, lives), +left_out)


def _edges(
    connection: Connection,
    plant: Plant,
    wanted: Callable[[str, str, Tool], bool],
    most: int,
    left_out: Counter[str],
) -> list[StoredLife]:
    """Newest first. An edge in use is among them, as a life that has not ended yet."""
    tools = connection.execute(select(EDGES.c.machine, EDGES.c.tool).distinct()).all()
    chosen = {(m, t) for m, t in tools if wanted(m, t, settings_of(plant, m, t))}
    lives = read_lives(
        connection,
        plant,
        EDGES.c.machine.in_({machine for machine, _ in chosen}),
        EDGES.c.tool.in_({tool for _, tool in chosen}),
    )
    edges: list[StoredLife] = []
    newest_first = lives.sort("started_ns", "first_seq", "machine", descending=True)
    for row in newest_first.iter_rows(named=True):
        if len(edges) == most:
            break
        edge = msgspec.convert(row, StoredLife)
        if (edge.machine, edge.tool) not in chosen or edge.cut_s == 0:
            continue
        if edge.known_age:
            edges.append(edge)
        else:
            left_out["of unknown age"] += 1
    return edges


def _cuts(connection: Connection, edge: StoredLife) -> _Cuts | None:
    window = WINDOWS.c
    rows = connection.execute(
        select(window.odometer_s, window.layout, window.data, window.length_s, window.cut_s)
        .where(window.steady, *on_edge(connection, WINDOWS, edge))
        .order_by(window.odometer_s, window.seq)
    ).all()
    if not rows:
        return None
    odometer_s, layouts, data, length_s, cut_s = zip(*rows, strict=True)
    age_s, firsts = np.unique(np.array(odometer_s) - edge.start_s, return_index=True)
    # Models compare an edge with its first cuts, which may have been forgotten since.
    if age_s[0] - cut_s[0] > (1 - _MOSTLY) * (edge.cut_s or age_s[-1]) + 2 * length_s[0]:
        return None
    data_kept = [data[row] for row in firsts]
    return _Cuts(edge, age_s, np.array(layouts)[firsts], data_kept, float(np.median(length_s)))


def _share_under(program: str, cuts: _Cuts, layouts: dict[int, Layout]) -> float:
    under = [key for key, layout in layouts.items() if layout.program == program]
    return float(np.isin(cuts.layouts, under).mean())


def _describe(
    plant: Plant, found: Sequence[_Cuts], layouts: dict[int, Layout]
) -> tuple[Description, Sequence[_Cuts]]:
    """The newest life decides, since the next model must suit the machines as they are now."""
    if not found:
        return Description(columns=()), found
    newest = found[0]
    machine = plant.machines.get(newest.edge.machine)
    # A replayed window's length is only the step between the rows of its data set.
    window_s = round(newest.window_s, 6) if machine and machine.live else None
    alike = [c for c in found if not window_s or isclose(c.window_s, window_s, rel_tol=0.05)]
    keys, rows = np.unique(np.concatenate([cuts.layouts for cuts in alike]), return_counts=True)
    used = [layouts[key] for key in keys.tolist()]
    clipped: Counter[str] = Counter()
    for layout, count in zip(used, rows.tolist(), strict=True):
        clipped.update(dict.fromkeys(layout.clipped, count))
    conditions = sorted({name for layout in used for name in layout.conditions})
    features = column_names(layouts[int(newest.layouts[-1])].columns)
    channels = machine.channels if machine else {}
    about = Description(
        columns=tuple(dict.fromkeys([*features, *conditions])),
        conditions=tuple(conditions),
        window_s=window_s,
        rates_hz={name: each.rate_hz for name, each in channels.items() if each.rate_hz},
        clipped=tuple(
            sorted(name for name, count in clipped.items() if count > _CLIPPED_SHARE * rows.sum())
        ),
        pass_shape=machine.passes.shape if machine and machine.passes else None,
    )
    return about, alike


def _life(
    connection: Connection, cuts: _Cuts, about: Description, layouts: dict[int, Layout]
) -> Life:
    values = np.full((len(cuts.age_s), len(about.columns)), np.nan, np.float32)
    for key in np.unique(cuts.layouts).tolist():
        rows = np.flatnonzero(cuts.layouts == key)
        names = (*column_names(layouts[key].columns), *layouts[key].conditions)
        places = {name: place for place, name in enumerate(names)}
        shared = [column for column, name in enumerate(about.columns) if name in places]
        block = np.frombuffer(b"".join(cuts.data[row] for row in rows), "<f4")
        block = block.reshape(len(rows), len(names))
        values[rows[:, None], shared] = block[:, [places[about.columns[each]] for each in shared]]
    life = _labelled(cuts.edge, cuts.age_s, values)
    return _with_passes(connection, cuts.edge, life, about.pass_shape) if about.pass_shape else life


def _timed_life(edge: StoredLife) -> Life:
    assert edge.cut_s
    inspected_s = [age_s for age_s in edge.ages_s or () if age_s > 0]
    age_s = np.union1d(np.linspace(0, edge.cut_s, _TIMED_ROWS + 1)[1:], inspected_s)
    return _labelled(edge, age_s, np.empty((len(age_s), 0), np.float32))


def _labelled(edge: StoredLife, age_s: NDArray[np.float64], values: NDArray[np.float32]) -> Life:
    wear_um, measured = np.full(len(age_s), np.nan), np.zeros(len(age_s), np.bool_)
    if edge.ages_s and edge.wears_um:
        wear_um = np.interp(age_s, edge.ages_s, edge.wears_um, left=np.nan, right=np.nan)
        rows = _rows_at(age_s, edge.ages_s)
        wear_um[rows[rows >= 0]] = np.array(edge.wears_um)[rows >= 0]
        measured[rows[rows >= 0]] = True
        last_s, last_um = edge.ages_s[-1], edge.wears_um[-1]
        if edge.limit_um and last_s and NEAR_LIMIT <= last_um / edge.limit_um < 1:
            # It cut on from nearly worn out; unlabelled, it would seem to have outlasted the limit.
            later = age_s > last_s + SLACK_S
            wear_um[later] = last_um * age_s[later] / last_s
    name = f"{edge.machine}/{edge.id}"
    return Life(name, age_s, values, wear_um, measured, edge.used_up, named_for_good=True)


def _with_passes(connection: Connection, edge: StoredLife, life: Life, shape: PassShape) -> Life:
    stored = connection.execute(
        select(PASSES.c.odometer_s, PASSES.c.record)
        .where(*on_edge(connection, PASSES, edge))
        .order_by(PASSES.c.odometer_s, PASSES.c.seq)
    ).all()
    rows = _rows_at(life.age_s, [odometer_s - edge.start_s for odometer_s, _ in stored])
    passes = (cast(Pass, wire.decode(topics.WINDOWS, record)) for _, record in stored)
    waveforms = {
        row: each.waveform
        for row, each in zip(rows.tolist(), passes, strict=True)
        if row >= 0 and each.shape == shape and set(each.faults.values()) <= {"clipped"}
    }
    stacked = np.array(list(waveforms.values()), np.float32)
    return replace(
        life,
        waveforms=stacked.reshape(len(waveforms), len(shape.channels), shape.samples),
        pass_rows=np.array(list(waveforms), np.int64),
    )


def _rows_at(age_s: NDArray[np.float64], moments_s: Sequence[float]) -> NDArray[np.intp]:
    """The last row by each moment, or -1."""
    rows: NDArray[np.intp] = np.searchsorted(age_s, np.array(moments_s) + SLACK_S, "right") - 1
    return rows
