"""Follows each of a machine's paths for itself, and joins what they give into one log."""

from collections.abc import Iterator

from msgspec.structs import replace

from edgelife.errors import BadRecordError
from edgelife.messages import Block, Context, Gap, LifeCounter, NewEdge, Record, Window, next_seq
from edgelife.plant import Machine
from edgelife.tooling.ids import path_of
from edgelife_features.machine import MachineFeatures, MachineState

MAX_PATHS = 16
_MOST_COUNTERS = 4000


class Paths:
    """A machine's sensors belong to its first path. The others have only the control."""

    def __init__(self, name: str, machine: Machine, state: MachineState) -> None:
        self._name, self.state = name, state
        sensorless: dict[str, object] = {
            "source": None,
            "channels": {},
            "load": None,
            "passes": None,
        }
        self._sensorless = machine.model_copy(update=sensorless)
        self._first = MachineFeatures(name, machine, state)
        self._paths = {"": self._first}
        for path in state.paths:
            self._open(path)

    def take(self, record: Record) -> list[Record]:
        """Raises BadRecordError, and changes nothing, if the record makes no sense."""
        state = self.state
        if isinstance(record, Block) and not (record.path or state.counters):
            return self._first.take(record)
        seq, outputs = state.output_seq, []
        for output in [each for path in self._readers(record) for each in _take(path, record)]:
            seq = next_seq(seq, record.seq)
            outputs.append(output if output.seq == seq else replace(output, seq=seq))
        state.output_seq = seq
        return outputs

    def _readers(self, record: Record) -> list[MachineFeatures]:
        if isinstance(record, Block | Context):
            return [self._paths.get(record.path) or self._open(record.path)]
        if isinstance(record, NewEdge | LifeCounter):
            return [self._paths.get(path_of(record.tool), self._first)]
        return list(self._paths.values())

    def _open(self, path: str) -> MachineFeatures:
        if len(self._paths) >= MAX_PATHS:
            raise BadRecordError(f"a machine may have at most {MAX_PATHS} paths")
        state = self.state.paths.setdefault(path, MachineState())
        self._paths[path] = MachineFeatures(self._name, self._sensorless, state)
        return self._paths[path]


def _take(path: MachineFeatures, record: Record) -> Iterator[Record]:
    """A life counter ends no window. It follows the one that holds its moment, and so its part."""
    state = path.state
    counters, is_new = state.counters, record.seq > state.input_seq
    if isinstance(record, LifeCounter):
        if is_new and (record.tool in counters or len(counters) < _MOST_COUNTERS):
            counters[record.tool], state.input_seq = record, record.seq
        return
    if is_new and isinstance(record, NewEdge):
        counters.pop(record.tool, None)  # it spoke of the edge that came out
    for output in path.take(record):
        yield output
        if counters and isinstance(output, Window | Gap):
            due = [tool for tool, each in counters.items() if each.time_ns < output.time_ns]
            yield from map(counters.pop, due)
