"""Moves the stages' snapshots between the spool and Kafka, while the chain is stopped."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager

from edgelife.errors import UserError
from edgelife.host.kafka import Broker, Publisher, partition_for
from edgelife.host.kafka_store import kafka_store
from edgelife.host.ports import Checkpoint, Lane, Snapshot
from edgelife.host.spool import Spool, try_lock
from edgelife.host.spool_log import open_backlog
from edgelife.plant import Plant
from edgelife.topics import PREDICTIONS, STATUS, WINDOWS

_READS = {"inference": WINDOWS, "rul": PREDICTIONS}


def has_local_edges(plant: Plant) -> bool:
    if not plant.state.is_dir():
        return False
    with closing(Spool(plant.state)) as spool:
        return bool(spool.snapshots("inference"))


async def move_to_kafka(plant: Plant, overwrite: bool) -> int:
    """Returns the number of machines. Whatever is still spooled follows when daq next runs."""
    broker = Broker(plant)
    await broker.prepare()
    with _idle_spool(plant) as spool:
        if not (machines := {each.machine for each in spool.snapshots("inference")}):
            raise UserError(f"{plant.state} holds no edges to move")
        for stage, topic in _READS.items():
            async with kafka_store(broker, stage) as store:
                saved = await store.restore([Lane(topic, n) for n in range(broker.partitions)])
                there = machines & {s.machine for each in saved.values() for s in each.snapshots}
                if there and not overwrite:
                    raise UserError(
                        f"Kafka already holds state for {min(there)}; if the local one is newer, "
                        "add --overwrite"
                    )
                moved: defaultdict[Lane, list[Snapshot]] = defaultdict(list)
                for snapshot in spool.snapshots(stage):
                    lane = Lane(topic, partition_for(snapshot.machine, broker.partitions))
                    moved[lane].append(snapshot._replace(offset=saved[lane].position or 0))
                await store.write({}, {lane: Checkpoint(None, moved[lane]) for lane in moved})
        await _send_backlog(plant, broker)
        spool.forget([*_READS, STATUS.name])
    return len(machines)


async def _send_backlog(plant: Plant, broker: Broker) -> None:
    """What the history has not yet stored. rul knows the predictions for repeats."""
    with closing(open_backlog(plant)) as backlog:
        async with aclosing(Publisher(broker)) as publisher:
            while entries := backlog.read(0):
                await publisher.send([parcel for _, parcel in entries])
                backlog.discard(entries[-1][0] + 1)


async def move_to_spool(plant: Plant) -> int:
    """Returns the number of machines."""
    broker = Broker(plant)
    await broker.prepare()
    with _idle_spool(plant) as spool:
        if spool.snapshots("inference"):
            raise UserError(f"{plant.state} already holds edges, which this would overwrite")
        snapshots = []
        for stage, topic in _READS.items():
            async with kafka_store(broker, stage) as store:
                saved = await store.restore([Lane(topic, n) for n in range(broker.partitions)])
            snapshots += [s._replace(offset=0) for each in saved.values() for s in each.snapshots]
        spool.write((), snapshots)
    return len({snapshot.machine for snapshot in snapshots})


@contextmanager
def _idle_spool(plant: Plant) -> Iterator[Spool]:
    with closing(Spool(plant.state)) as spool:
        if not try_lock(lock := spool.lock("drain")):
            raise UserError(f"a running process is using {plant.state}; stop it first")
        try:
            yield spool
        finally:
            lock.release()
