"""How far a lane has been read, and what a checkpoint of it must hold. It is handed the time."""

from collections import defaultdict, deque
from collections.abc import Iterable

from edgelife.host.pipeline import Pipeline
from edgelife.host.ports import Checkpoint, Snapshot
from edgelife.messages import Block, Lost, Record

_PIN_S = 300.0
"""How long the samples of a machine that has gone quiet may hold back its lane's position."""


class Progress:
    def __init__(self, pipeline: Pipeline, saved: Checkpoint, due_s: float) -> None:
        self._pipeline = pipeline
        self._resume = {snapshot.machine: snapshot.offset for snapshot in saved.snapshots}
        self._next = self._saved = saved.position
        self._changed: set[str] = set()
        self._held: defaultdict[str, deque[tuple[int, int]]] = defaultdict(deque)
        self._held_s: dict[str, float] = {}
        self._unwarned: set[str] = set()
        self.machines = set(self._resume)
        self.due_s = due_s

    def admit(
        self, entries: Iterable[tuple[int, Record]], after: int, now_s: float
    ) -> list[Record]:
        """Leaves out what the restored snapshots have seen. `after` is the next offset to read."""
        admitted: list[Record] = []
        holds = self._pipeline.holds_input
        for offset, record in entries:
            machine = record.machine
            if offset < self._resume.get(machine, 0):
                continue
            if machine in self._unwarned:
                self._unwarned.remove(machine)
                admitted.append(Lost(machine, 0, record.time_ns))
            if holds and isinstance(record, Block):
                self._held[machine].append((record.seq, offset))
                self._held_s[machine] = now_s
            self._changed.add(machine)
            admitted.append(record)
        self._next = after
        return admitted

    def overtaken(self) -> None:
        """Records were lost. Each machine that had a past here is told before its next one."""
        self._unwarned = self.machines | self._changed
        self._resume.clear()

    def save(self, machines: Iterable[str]) -> Checkpoint:
        """Snapshots of these machines alone, which cannot move the position."""
        snapshots: list[Snapshot] = []
        for machine in self._changed.intersection(machines):
            snapshots += self._pipeline.snapshots(machine, self._resume_at(machine))
            self._changed.remove(machine)
        self.machines.update(snapshot.machine for snapshot in snapshots)
        return Checkpoint(None, snapshots)

    def save_all(self, now_s: float) -> Checkpoint | None:
        """None if the last checkpoint still says it all."""
        if self._next is None:
            return None
        snapshots = self.save(self._changed).snapshots
        for machine, held_s in list(self._held_s.items()):
            if now_s > held_s + _PIN_S:
                del self._held[machine], self._held_s[machine]
        position = min([self._next, *map(self._resume_at, self._held_s)])
        if position == self._saved and not snapshots:
            return None
        self._saved = position
        return Checkpoint(position, snapshots)

    def forget(self) -> None:
        self._pipeline.forget(self.machines | self._changed)

    def _resume_at(self, machine: str) -> int:
        assert self._next is not None
        if held := self._held.get(machine):
            needed = self._pipeline.oldest_needed(machine)
            while held and held[0][0] != needed:
                held.popleft()
        return held[0][1] if held else self._next
