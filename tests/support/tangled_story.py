"""A made-up shift, told twice: as it happened, and with every slip that people make and mend."""

import random
from dataclasses import dataclass, field

from msgspec.structs import replace

from edgelife import messages as m
from tests.support.floor import Lathe

SETTINGS = {
    "tools": {
        "T1": {"type": "rougher", "life": "60s", "limit": "250um"},
        "T2": {"life_parts": 12, "limit": "300um"},
        "T3": {"limit": "250um"},
    }
}
CUT_S = {"T1": 4, "T2/A": 2, "T3": 1}
RESTART = "restart"


@dataclass
class TrueEdge:
    """The reference model, which knows nothing of odometers or corrections."""

    id: str
    age_s: int = 0
    parts: int = 0
    reason: str | None = None
    readings: dict = field(default_factory=dict)
    """The wear at each age."""


class Shift:
    """`step` adds to `true` and `tangled`, which the caller takes from."""

    def __init__(self, seed):
        self.random, self.lathe = random.Random(seed), Lathe(start_ns=1_790_000_000 * m.SECOND_NS)
        self.true, self.tangled, self.parts = [], [], 0
        self.edges = {tool: [] for tool in CUT_S}
        self.owed = {tool: [] for tool in CUT_S}
        """The commands that will mend each tool's story."""
        for tool in CUT_S:
            self.both(first := self.lathe.new_edge(tool))
            self.edges[tool].append(TrueEdge(first.id))
        self.both(self.lathe.window(0.0, "T1", 0.0, parts=0, running=False))
        self.make_part()

    @property
    def is_mended(self):
        return not any(self.owed.values())

    def step(self):
        for tool in self.random.sample(list(CUT_S), 2):
            if self.random.random() < 0.4:
                self.mend(tool)
            acts = [self.change, self.measure, self.false_change, self.false_reading, self.miscount]
            for act in acts:
                if self.random.random() < 0.17:
                    act(tool)
                    break
        if self.random.random() < 0.15:
            self.tangled.append(RESTART)
        self.make_part()

    def make_part(self):
        lathe = self.lathe
        for tool, cut_s in CUT_S.items():
            self.both(*lathe.cut(cut_s, tool=tool, parts=self.parts, running=True))
            self.edges[tool][-1].age_s += cut_s
            self.edges[tool][-1].parts += 1
        self.parts += 1
        self.both(lathe.window(0.0, "T3", 0.0, parts=self.parts, running=False))
        lathe.now_ns += 200 * m.SECOND_NS
        self.both(lathe.window(0.0, "T3", 0.0, parts=self.parts, running=False))

    def mend(self, tool):
        while self.owed[tool]:
            self.send(replace(self.owed[tool].pop(), time_ns=self.lathe.now_ns))

    def change(self, tool):
        self.mend(tool)
        lathe, old = self.lathe, self.edges[tool][-1]
        change = lathe.new_edge(tool, self.random.choice(["worn", "broken", "scheduled"]))
        self.true.append(change)
        old.reason = change.reason
        self.edges[tool].append(TrueEdge(change.id))
        match self.random.choice(["plain", "late", "twice", "no reason", "measured"]):
            case "late":
                self.owed[tool].append(replace(change, at_ns=change.time_ns))
            case "twice":
                self.send(change, lathe.new_edge(tool, change.reason, by="Bo"))
            case "no reason":
                self.send(replace(change, reason="not_given"))
                given = lathe.command(m.GiveReason, tool=tool, edge=old.id, reason=change.reason)
                self.owed[tool].append(given)
            case "measured":
                a_minute_ago = lathe.now_ns - 60 * m.SECOND_NS
                reading = self._reading(tool, old, removed=True, at_ns=a_minute_ago)
                self.true.append(reading)
                self.send(change, reading)
            case _:
                self.send(change)

    def measure(self, tool):
        reading = self._reading(tool, self.edges[tool][-1])
        self.true.append(reading)
        typo = self._typo(tool)
        match self.random.choice(["plain", "late", "corrected", "entered again"]):
            case "late":
                self.owed[tool].insert(0, replace(reading, at_ns=reading.time_ns))
            case "corrected":
                self.send(typo)
                self.owed[tool].append(replace(reading, corrects=typo.id))
            case "entered again":
                self.send(typo, reading)
            case _:
                self.send(reading)

    def false_change(self, tool):
        self.send(mistake := self.lathe.new_edge(tool))
        undos = [self.lathe.command(m.Undo, by, tool=tool, edge=mistake.id) for by in ("Bo", "Ana")]
        self.owed[tool] += undos[self.random.randrange(2) :]

    def false_reading(self, tool):
        self.send(typo := self._typo(tool))
        self.owed[tool].append(self.lathe.command(m.Withdraw, tool=tool, reading=typo.id))

    def miscount(self, tool):
        if tool == "T1":
            wrong, right = (
                self.lathe.command(m.EditTool, tool=tool, changes={"life_s": life_s})
                for life_s in (self.random.choice([6.0, 600.0]), 60.0)
            )
            self.send(wrong)
            self.owed[tool].append(right)

    def both(self, *records):
        self.true += records
        self.tangled += records

    def send(self, *commands):
        """Some arrive twice, and some are sent again for want of a reply."""
        for command in commands:
            again = replace(command, time_ns=command.time_ns + 1)
            self.tangled += [command, *self.random.choice([[], [], [command], [again]])]

    def _reading(self, tool, edge, **fields):
        wear_um = max(edge.readings.values(), default=20.0) + self.random.randrange(5, 160)
        edge.readings[edge.age_s] = wear_um
        return self.lathe.command(m.Inspection, tool=tool, flutes_um=(10.0, wear_um), **fields)

    def _typo(self, tool):
        wear_um = self.random.choice([13.0, 310.0, 1300.0])
        return self.lathe.command(m.Inspection, tool=tool, flutes_um=(wear_um,))
