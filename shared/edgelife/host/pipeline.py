"""The stages that one host runs, each calling the next directly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from edgelife import wire
from edgelife.host import metrics
from edgelife.host.ports import Outputs, Parcel, Snapshot
from edgelife.messages import Record
from edgelife.stage import Stage
from edgelife.topics import DEAD_LETTERS, SIGNALS, Topic


class Pipeline:
    """With no stages, what is read is what is written."""

    def __init__(self, *stages: Stage) -> None:
        self.stages = stages
        self.holds_input = bool(stages) and stages[0].reads is SIGNALS
        """Only raw samples are too large for a snapshot."""
        self._routes = [
            {kind: topic for topic in (*stage.writes, DEAD_LETTERS) for kind in topic.carries}
            for stage in stages
        ]

    def process(self, inputs: Outputs) -> Outputs:
        """What every stage wrote, by topic."""
        if not self.stages:
            return dict(inputs)
        outputs: defaultdict[Topic, list[Record]] = defaultdict(list)
        for stage, routes in zip(self.stages, self._routes, strict=True):
            for record in stage.process(inputs.get(stage.reads) or outputs.get(stage.reads, [])):
                outputs[routes[type(record)]].append(record)
        return dict(outputs)

    def snapshots(self, machine: str, offset: int) -> Iterator[Snapshot]:
        for stage in self.stages:
            if state := stage.snapshot(machine):
                metrics.SNAPSHOT_BYTES.labels(stage.name).observe(len(state))
                yield Snapshot(stage.name, machine, offset, state)

    def restore(self, snapshots: Sequence[Snapshot]) -> None:
        for stage in self.stages:
            for snapshot in snapshots:
                if snapshot.stage == stage.name:
                    stage.restore(snapshot.machine, snapshot.state)

    def forget(self, machines: Iterable[str]) -> None:
        for machine in machines:
            for stage in self.stages:
                stage.restore(machine, None)

    def oldest_needed(self, machine: str) -> int | None:
        return self.stages[0].oldest_needed(machine) if self.stages else None


def parcels(outputs: Outputs) -> list[Parcel]:
    return [
        Parcel(topic, record.machine, wire.encode(record))
        for topic, records in outputs.items()
        for record in records
    ]
