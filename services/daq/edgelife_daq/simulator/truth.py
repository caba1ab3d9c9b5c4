"""A simulated run's plan, summed up by cut, part and edge, to judge the chain against."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from edgelife.messages import ChangeReason
from edgelife.plant import Machine
from edgelife_daq.simulator.plan import moves
from edgelife_daq.simulator.settings import settings_of
from edgelife_daq.simulator.work import Incident, Move, Part, TrueEdge


@dataclass(frozen=True, slots=True)
class TruePart:
    part: Part
    start_ns: int
    end_ns: int
    """Like `start_ns`, of its cuts."""


@dataclass(frozen=True, slots=True)
class TrueLife:
    """One edge's time in the machine."""

    edge: TrueEdge
    start_ns: int
    used_at_start: float
    """More than 0 for an edge of unknown age."""
    cuts: tuple[Move, ...]
    end_ns: int | None
    reason: ChangeReason | None
    """Like `end_ns`, None if the edge is still in use."""

    def age_s(self, time_ns: int) -> float:
        """Its time in the work since `start_ns`."""
        return sum(cut.contact_s(time_ns) for cut in self.cuts)

    def used(self, time_ns: int) -> float:
        """The share of its life that is gone; 1 at the wear limit."""
        return self.used_at_start + sum(cut.wears * cut.contact_s(time_ns) for cut in self.cuts)


@dataclass(frozen=True, slots=True)
class Truth:
    """Everything is in time order."""

    cuts: tuple[Move, ...]
    """With those of a broken edge or a missing part, whose `harm` is 0."""
    parts: tuple[TruePart, ...]
    lives: tuple[TrueLife, ...]
    incidents: tuple[Incident, ...]

    def life_at(self, tool: str, time_ns: int) -> TrueLife:
        return [x for x in self.lives if x.edge.tool == tool and x.start_ns <= time_ns][-1]


def truth_of(machine_id: str, machine: Machine, start_ns: int) -> Truth:
    """Of the run that `simulate` makes of the same arguments. A `duration` may end that within
    the last cut, which is whole here."""
    source = settings_of(machine)
    if not source.parts and not source.duration_s:
        raise ValueError("a run without `parts` or a `duration` has no end")
    work = list(moves(machine_id, machine, start_ns))
    cuts = tuple(move for move in work if move.cutting)
    by_part = (list(group) for _, group in groupby(cuts, lambda cut: cut.part.number))
    parts = tuple(TruePart(made[0].part, made[0].start_ns, made[-1].end_ns) for made in by_part)
    incidents = tuple(move.incident for move in work if move.incident)
    return Truth(cuts, parts, _lives([m for m in work if m.kind == "change"], cuts), incidents)


def true_wear_um(
    machine_id: str, machine: Machine, start_ns: int, times_ns: Iterable[int]
) -> list[float]:
    """The wear of the edge in use up to each of these times, which must be in order."""
    work = moves(machine_id, machine, start_ns)
    move = next(work)
    wear_um = []
    for time_ns in times_ns:
        while move.end_ns < time_ns and (following := next(work, None)):
            move = following
        wear_um.append(move.wear_um(time_ns))
    return wear_um


def _lives(changes: list[Move], cuts: Iterable[Move]) -> tuple[TrueLife, ...]:
    by_edge = defaultdict(list)
    for cut in cuts:
        by_edge[cut.edge.id].append(cut)
    lives: list[TrueLife] = []
    successors: dict[str, Move] = {}
    for change in reversed(changes):
        after = successors.get(change.tool)
        ending = (after.start_ns, after.edge.reason) if after else (None, None)
        made = tuple(by_edge[change.edge.id])
        lives.append(TrueLife(change.edge, change.start_ns, change.used, made, *ending))
        successors[change.tool] = change
    return tuple(reversed(lives))
