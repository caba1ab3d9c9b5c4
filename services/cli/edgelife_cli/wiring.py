"""Starts the chain, or a part of it, in whichever layout the plant file calls for.

Each service is imported only where it runs, so an edge PC loads neither models nor SQL.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, nullcontext
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, cast

from edgelife.host import health
from edgelife.host.consuming import Consumer
from edgelife.host.draining import SpoolLog, forward, try_lock
from edgelife.host.kafka_reading import kafka_inlet
from edgelife.host.kafka_store import kafka_store
from edgelife.host.link import KafkaLink, SpoolLink
from edgelife.host.pipeline import Pipeline
from edgelife.host.ports import Outputs
from edgelife.host.spool import Spool
from edgelife.messages import Record, Status
from edgelife.stage import Stage
from edgelife.topics import STATUS
from edgelife_cli.process import Process, Source

if TYPE_CHECKING:
    from edgelife_history.store import History

log = logging.getLogger(__name__)


def start_source(process: Process, source: Source, *, with_features: bool) -> None:
    link, supervisor = process.link, process.supervisor
    if isinstance(link, SpoolLink):
        spool = link.spool
    else:
        spool = process.stack.enter_context(closing(Spool(process.plant.state)))
        supervisor.job(forward(spool, link.broker, supervisor.stop, process.is_done))
    pipeline = Pipeline(_features(process)) if with_features else Pipeline()
    process.source = supervisor.blocking_job(partial(source, spool, pipeline))


async def start_services(process: Process, services: Collection[str]) -> None:
    """With no broker, inference, rul and history run together if any of them is asked for."""
    if isinstance(process.link, KafkaLink):
        await _start_on_kafka(process, process.link, services)
    elif {"inference", "rul", "history", "fleet"}.intersection(services):
        await _start_in_process(process, process.link.spool)
    if "fleet" in services:
        await _start_fleet(process)


async def _start_on_kafka(process: Process, link: KafkaLink, services: Collection[str]) -> None:
    def host(stage: Stage) -> Consumer:
        inlet = partial(kafka_inlet, link.broker, stage.name, [stage.reads])
        store = partial(kafka_store, link.broker, stage.name)
        limit = process.dead_letter_limit
        return Consumer(stage.name, Pipeline(stage), inlet, store, limit, process.tell)

    consumers = []
    if "features" in services:
        consumers.append(host(_features(process)))
    if "inference" in services:
        consumers.append(await _host_inference(process, host))
    if "rul" in services:
        consumers.append(host(_rul(process)))
    if "history" in services:
        from edgelife_history.hosting import READS, HistoryStore

        inlet = partial(kafka_inlet, link.broker, "history", READS)
        store = nullcontext(HistoryStore(_kept_history(process), link.publisher))
        limit = process.dead_letter_limit
        consumers.append(Consumer("history", Pipeline(), inlet, lambda: store, limit))
    for consumer in consumers:
        process.supervisor.job(consumer.run(process.supervisor.stop))


async def _start_in_process(process: Process, spool: Spool) -> None:
    history = _kept_history(process)

    def keep(outputs: Outputs) -> None:
        history.write(chain(*outputs.values()), {})

    def host(inference: Stage) -> Consumer:
        pipeline = Pipeline(inference, _rul(process))
        stages = [stage.name for stage in pipeline.stages]
        opened = SpoolLog(spool, stages, keep, process.plant.checkpoint_s).opened
        return Consumer("chain", pipeline, opened, opened, process.dead_letter_limit, process.tell)

    process.supervisor.job(_run_alone(process, await _host_inference(process, host), spool))


async def _run_alone(process: Process, consumer: Consumer, spool: Spool) -> None:
    stop, lock = process.supervisor.stop, spool.lock("drain")
    if not try_lock(lock):
        log.info("another process is running this plant's chain, and gets what is fed in here")
    while not try_lock(lock):
        if stop.is_set() or process.is_done():
            return
        await health.pause(stop, 0.2)
    try:
        await consumer.run(stop, process.is_done)
    finally:
        lock.release()


async def _host_inference(process: Process, host: Callable[[Stage], Consumer]) -> Consumer:
    from edgelife_inference.models.reloading import Shelf, keep_models_current
    from edgelife_inference.stage import InferenceStage
    from edgelife_inference.ticking import keep_ticking

    plant, send = process.plant, process.link.send
    shelf = Shelf(plant)
    await asyncio.to_thread(shelf.refresh)
    stage = InferenceStage(plant, shelf)
    consumer = host(stage)

    def owned() -> list[str]:
        return consumer.owned(plant.machines)

    process.supervisor.chore(keep_models_current(shelf, stage, owned, send))
    process.supervisor.chore(keep_ticking(plant, owned, send))
    return consumer


async def _start_fleet(process: Process) -> None:
    from edgelife_fleet.service import serve
    from edgelife_fleet.view import PlantView

    plant, link, supervisor = process.plant, process.link, process.supervisor
    view = PlantView(plant)

    def show(statuses: Iterable[Record]) -> None:
        for status in statuses:
            view.update(cast(Status, status))

    if isinstance(link, KafkaLink):
        from edgelife_fleet.follow import follow

        supervisor.chore(follow(plant, view))
    else:
        ours = asyncio.Event()

        async def read_until_the_chain_is_ours() -> None:
            while not ours.is_set():
                show((await link.statuses()).values())
                await health.pause(ours, 1)

        process.listeners += [lambda _: ours.set(), lambda outputs: show(outputs.get(STATUS, ()))]
        supervisor.chore(read_until_the_chain_is_ours())
    supervisor.chore(serve(plant, view, lambda command: link.send([command]), _history(process)))


def _features(process: Process) -> Stage:
    from edgelife_features.stage import FeaturesStage

    return FeaturesStage(process.plant)


def _rul(process: Process) -> Stage:
    from edgelife_rul.stage import RulStage

    return RulStage(process.plant)


def _history(process: Process) -> "History":
    from edgelife_history.store import History

    return process.stack.enter_context(closing(History(process.plant, patient=True)))


def _kept_history(process: Process) -> "History":
    """With the chores that go with writing it: retention and webhooks."""
    from edgelife_history.service import chores

    history = _history(process)
    process.supervisor.chore(chores(history, process.plant))
    return history
