"""What a simulated machine does: its part program, and how its edges wear."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgelife.messages import SECOND_NS
from edgelife.plant import Machine
from edgelife.plant.simulator import SimulatorSource

DEFAULT_LIFE_S = 900.0
DEFAULT_LIMIT_UM = 250.0
_FEED_WEAR_EXPONENT = 1.5  # Taylor's extended law: more feed shortens life more than in proportion
_HARDNESS_SCATTER = 0.025


@dataclass(frozen=True, slots=True)
class Edge:
    """Flank wear in three phases: a quick run-in, a steady rise, and a steep end."""

    id: str
    limit_um: float
    life_s: float
    """Cutting time to the limit, at the programmed feed."""
    run_in: float
    steep_end: float
    """Like `run_in`, that phase's share of the limit."""
    changed_at: float
    """The share of its life after which it is changed: past 1, so that alarms get their turn."""

    def wear_um(self, used: float) -> float:
        steady = 1 - self.run_in - self.steep_end
        run_in = -math.expm1(-used / 0.05)
        return self.limit_um * (self.run_in * run_in + steady * used + self.steep_end * used**4)


@dataclass(frozen=True, slots=True)
class Move:
    """A stretch of time with one tool: in air, in cut, or stopped for a new edge."""

    start_ns: int
    end_ns: int
    tool: str
    edge: Edge
    used: float
    """The share of the edge's life that is gone at the start."""
    parts: int
    feed: float
    """As a multiple of the programmed feed."""
    hardness: float
    """Of this part, as a multiple of the usual. It moves the forces, and hides wear a little."""
    running: bool = True
    cutting: bool = False

    def used_at(self, time_ns: int) -> float:
        if not self.cutting:
            return self.used
        cut_s = (time_ns - self.start_ns) / SECOND_NS
        return self.used + cut_s * math.pow(self.feed, _FEED_WEAR_EXPONENT) / self.edge.life_s

    def wear_um(self, time_ns: int) -> float:
        return self.edge.wear_um(self.used_at(time_ns))


def moves(machine_id: str, machine: Machine, start_ns: int) -> Iterator[Move]:
    """The machine's work, without end. Each part takes one cut from each tool in turn.

    An edge's first move is a stop. At the start there is one for each tool, and it takes no time.
    """
    source = settings_of(machine)
    rng = random_stream(machine_id, source, purpose="machining")
    air_ns, cut_ns = round(source.air_s * SECOND_NS), round(source.cut_s * SECOND_NS)

    def new_edge(tool: str, time_ns: int) -> Edge:
        settings = machine.tool(tool)
        typical_s = source.life_s or settings.life_s or DEFAULT_LIFE_S
        return Edge(
            id=f"{machine_id}-{tool}-{time_ns // 1_000_000}",
            limit_um=settings.limit_um or DEFAULT_LIMIT_UM,
            life_s=typical_s * rng.lognormal(sigma=source.scatter),
            run_in=rng.uniform(0.15, 0.25),
            steep_end=rng.uniform(0.15, 0.3),
            changed_at=rng.uniform(1.04, 1.1),
        )

    turret = {tool: (new_edge(tool, start_ns), 0.0) for tool in machine.tools or ["T1"]}
    for tool, (edge, _) in turret.items():
        yield Move(start_ns, start_ns, tool, edge, 0.0, 0, 1.0, 1.0, running=False)

    now_ns = start_ns
    for parts in itertools.count():
        feed = float(rng.choice(source.feed_overrides_pct)) / 100
        hardness = rng.lognormal(sigma=_HARDNESS_SCATTER)
        for tool, (edge, used) in turret.items():
            air = Move(now_ns, now_ns + air_ns, tool, edge, used, parts, feed, hardness)
            cut = replace(air, start_ns=air.end_ns, end_ns=air.end_ns + cut_ns, cutting=True)
            yield air
            yield cut
            now_ns = cut.end_ns
            used = cut.used_at(now_ns)
            if used >= edge.changed_at:
                # The tool backs away first, so no window of the last cut falls to the new edge.
                away = replace(air, start_ns=now_ns, end_ns=now_ns + air_ns, used=used)
                edge, used, now_ns = new_edge(tool, away.end_ns), 0.0, away.end_ns + air_ns
                yield away
                yield Move(away.end_ns, now_ns, tool, edge, 0, parts, feed, hardness, running=False)
            turret[tool] = edge, used


def true_wear_um(
    machine_id: str, machine: Machine, start_ns: int, times_ns: Iterable[int]
) -> list[float]:
    """The wear of the edge in use up to each of these times, which must be in order."""
    work = moves(machine_id, machine, start_ns)
    move = next(work)
    wear_um = []
    for time_ns in times_ns:
        while move.end_ns < time_ns:
            move = next(work)
        wear_um.append(move.wear_um(time_ns))
    return wear_um


def settings_of(machine: Machine) -> SimulatorSource:
    if not isinstance(machine.source, SimulatorSource):
        raise TypeError("the machine's source is not the simulator")
    return machine.source


def random_stream(machine_id: str, source: SimulatorSource, purpose: str) -> np.random.Generator:
    """Purposes draw apart, so that another channel or rate leaves every edge's life as it was."""
    return np.random.default_rng([source.seed, *f"{machine_id}/{purpose}".encode()])
