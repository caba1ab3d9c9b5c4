"""Gathers a report's figures from the history."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, cast, get_args

import polars as pl
from sqlalchemy import Connection, select

from edgelife import topics, wire
from edgelife.messages import SECOND_NS, ChangeReason, Estimate
from edgelife.plant import Plant
from edgelife_history.joins import SLACK_S
from edgelife_history.lives import read_lives
from edgelife_history.reporting.backtest import BackTest, back_test
from edgelife_history.reporting.calendar import instant, next_shift
from edgelife_history.schema import EDGES, ESTIMATES
from edgelife_history.store import History

REASONS: tuple[ChangeReason, ...] = get_args(ChangeReason)
_SOON = 0.85
_FAR_OFF_S = 10 * 365 * 86_400


class Due(NamedTuple):
    estimate: Estimate
    earliest: datetime
    likely: datetime


class TypeFigures(NamedTuple):
    type: str
    changes: dict[ChangeReason, int]
    median_cut_s: float | None
    judged: int
    """The lives whose end is known, on which the rest is based."""
    unchecked: int
    """Of those, the ones that were called worn soon after the alarm, and never measured. The alarm
    may be why, and then they prove nothing of it."""
    life_used: float | None
    back_test: BackTest | None


@dataclass(frozen=True, eq=False)
class Report:
    plant: Plant
    made: datetime
    first_day: date
    last_day: date
    shift: tuple[datetime, datetime]
    due: list[Due]
    """The edges that may need changing before the next shift ends, soonest first."""
    changes: pl.DataFrame
    """As from `read_lives`, with `changed` in the plant's time zone, and `life_used`."""
    types: list[TypeFigures]
    life_used: float | None
    overrun_cost: float


def gather(
    history: History,
    plant: Plant,
    now: datetime,
    first_day: date,
    last_day: date,
    overrun_cost: float,
) -> Report:
    zone = plant.timezone
    since_ns, until_ns = (
        int(instant(day, time(0), zone).timestamp()) * SECOND_NS
        for day in (first_day, last_day + timedelta(1))
    )
    shift = next_shift(now, plant.shifts, zone)
    with history.database.reading() as connection:
        ended_ns = EDGES.c.ended_ns
        lives = read_lives(connection, plant, ended_ns >= since_ns, ended_ns < until_ns)
        due = _due(connection, plant, now, shift[1])
    changes = lives.sort("ended_ns", "machine", "tool").with_columns(
        changed=pl.col("ended_ns").cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone(zone.key),
        life_used=pl.when(pl.col("life_s") > 0).then(pl.col("cut_s") / pl.col("life_s")),
    )
    prompted = (pl.col("reason") == "worn") & (pl.col("advised_s") >= _SOON * pl.col("cut_s"))
    groups = changes.select(
        *("type", "reason", "known_age", "cut_s", "life_s", "advised_s"),
        unchecked=prompted & pl.col("wears_um").is_null(),
    )
    types = [_type_figures(each, overrun_cost) for each in groups.partition_by("type")]
    types.sort(key=lambda each: (-sum(each.changes.values()), each.type))
    used = _life_used(changes.filter(pl.col("life_s") > 0))
    return Report(plant, now, first_day, last_day, shift, due, changes, types, used, overrun_cost)


def _due(connection: Connection, plant: Plant, now: datetime, until: datetime) -> list[Due]:
    edge, estimate = EDGES.c, ESTIMATES.c
    latest = (
        select(estimate.record)
        .where(estimate.machine == edge.machine, estimate.tool == edge.tool)
        .where(estimate.odometer_s > edge.start_s + SLACK_S, estimate.seq >= edge.first_seq)
        .order_by(estimate.odometer_s.desc(), estimate.seq.desc())
        .limit(1)
    )
    in_use = (
        select(edge.machine, edge.tool, latest.scalar_subquery())
        .where(edge.end_s.is_(None), ~edge.undone)
        .order_by(edge.first_seq)
    )
    # An edge that the inference stage forgot was never closed, so only a tool's newest counts.
    records = {(machine, tool): record for machine, tool, record in connection.execute(in_use)}
    due = []
    for (machine, _), record in records.items():
        if record is None or machine not in plant.machines:
            continue
        issued = cast(Estimate, wire.decode(topics.ESTIMATES, record))
        # An edge wears only as it cuts, and then gets a new estimate: so the last one holds now.
        if wait_s := issued.change_in_s or issued.rul_s:
            waits = (timedelta(0, min(max(s, 0), _FAR_OFF_S)) for s in (wait_s.low, wait_s.likely))
            due.append(Due(issued, *(now + wait for wait in waits)))
    return sorted((each for each in due if each.earliest < until), key=lambda each: each[1:])


def _type_figures(changes: pl.DataFrame, overrun_cost: float) -> TypeFigures:
    counts = dict(changes["reason"].value_counts().iter_rows())
    judged = changes.filter(pl.col("life_s") > 0)
    life_s, cut_s, advised_s = (judged[n].to_numpy() for n in ("life_s", "cut_s", "advised_s"))
    # Unless edges are measured, the lives with a known end are those that went wrong.
    representative = 2 * len(judged) >= changes["known_age"].sum()
    return TypeFigures(
        changes["type"][0],
        {reason: counts.get(reason, 0) for reason in REASONS},
        cast(float | None, changes["cut_s"].filter(changes["known_age"]).median()),
        len(judged),
        int(judged["unchecked"].sum()),
        _life_used(judged),
        back_test(life_s, cut_s, advised_s, overrun_cost) if representative else None,
    )


def _life_used(judged: pl.DataFrame) -> float | None:
    """Cutting past the end of one life does not make up for changing another early."""
    if judged.is_empty():
        return None
    life_s = judged["life_s"].to_numpy()
    return float(judged["cut_s"].to_numpy().clip(max=life_s).sum() / life_s.sum())
