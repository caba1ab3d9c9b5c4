"""What most teams would build: Faust agents, scipy.stats, and torch one window at a time.

Its state is in memory alone, which spares it the cost of Faust's tables.
"""

import asyncio
import sys
from pathlib import Path

import faust

from edgelife import topics, wire
from edgelife.bundle import load_bundle
from edgelife.host.kafka import topic_name
from edgelife.messages import Event
from edgelife.plant import load_plant
from tests.benchmarks import rounds
from tests.benchmarks.peers import job
from tests.benchmarks.peers.statistics import scipy_stats


def main(plant_file, stage):
    plant, folder = load_plant(plant_file), plant_file.parent
    app = faust.App(
        f"{plant.name}.{stage}",
        broker=f"kafka://{plant.kafka.brokers}",
        key_serializer="raw",
        value_serializer="raw",
        datadir=folder / f"faust-{stage}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_buffer_maxsize=256 if stage == "features" else 4096,
    )
    channels = {topic: app.topic(topic_name(plant, topic)) for topic in topics.TOPICS.values()}

    async def send(topic, record):
        await channels[topic].send(key=record.machine.encode(), value=wire.encode(record))

    async def daq():
        records = rounds.all_signals(plant)
        while record := await asyncio.to_thread(next, records, None):
            await send(topics.SIGNALS, record)

    async def features(stream):
        windows = job.Features(scipy_stats)
        async for payload in stream:
            if window := windows.take(wire.decode(topics.SIGNALS, payload)):
                await send(topics.WINDOWS, window)

    async def inference(stream):
        inputs = load_bundle(folder / "model.bundle").manifest.inputs
        model, edges = job.Inference(inputs, _network(folder / "model.pt")), {}
        async for payload in stream:
            if job.is_cut(window := wire.decode(topics.WINDOWS, payload)):
                recent, age_s = edges.get(window.machine, (b"", 0.0))
                prediction, recent = model.take(window, recent, age_s + window.cut_s)
                edges[window.machine] = recent, prediction.age_s
                await send(topics.PREDICTIONS, prediction)

    async def rul(stream):
        edges = {}
        async for payload in stream:
            prediction = wire.decode(topics.PREDICTIONS, payload)
            machine = prediction.machine
            records, edges[machine] = job.advise(prediction, edges.get(machine))
            for record in records:
                await send(topics.EVENTS if isinstance(record, Event) else topics.ESTIMATES, record)

    if stage == "daq":
        app.producer_only = True
        app.task(daq)
    else:
        reads, agent = {
            "features": (topics.SIGNALS, features),
            "inference": (topics.WINDOWS, inference),
            "rul": (topics.PREDICTIONS, rul),
        }[stage]
        app.agent(channels[reads])(agent)
    faust.Worker(app, loglevel="warning", quiet=True, loop=app.loop).execute_from_commandline()


def _network(file):
    import torch

    network = torch.load(file, weights_only=False)
    return torch.inference_mode()(lambda recent: network(torch.tensor(recent)))


if __name__ == "__main__":
    asyncio.set_event_loop(asyncio.new_event_loop())
    main(Path(sys.argv[1]), sys.argv[2])
