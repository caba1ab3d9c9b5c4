"""`edgelife replay`: a recording or a data set, fed into the chain."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife import units
from edgelife.errors import UserError
from edgelife_cli.options import AsJson, Ignored, Rate, TimeColumn, machine_named, parsed

if TYPE_CHECKING:
    from edgelife.host.process import Process
    from edgelife.plant import Plant
    from edgelife_daq.playing import Playback

app = typer.Typer()


@app.command()
def replay(
    source: Annotated[Path, typer.Argument(help="A recording or a data set.")],
    plant_file: Annotated[
        Path | None,
        typer.Option("--plant", metavar="PLANT.yaml", help="Without one, nothing is kept."),
    ] = None,
    machine: Annotated[
        str | None, typer.Option(metavar="ID", help="One that has no source of its own.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="The model to use, with no plant file.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0, help="1 is real time; 0 is flat out.")] = 0,
    life: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this life; repeatable.")
    ] = None,
    tool: Annotated[str, typer.Option(help="The tool that a data set's lives are played on.")] = "",
    inspect_every: Annotated[
        str | None, typer.Option(metavar="30s", help="Enter measured wear as inspections.")
    ] = None,
    rate: Rate = None,
    time: TimeColumn = None,
    ignore: Ignored = None,
    as_json: AsJson = False,
) -> None:
    """Feed a recording or a data set into the chain. Its events are never work orders."""
    import asyncio
    from functools import partial
    from tempfile import TemporaryDirectory

    from edgelife.dataset import DATASET
    from edgelife.host.process import running
    from edgelife.plant import load_plant
    from edgelife.topics import SIGNALS
    from edgelife_cli import services
    from edgelife_cli.run import print_events
    from edgelife_daq import playing

    if plant_file and model:
        raise UserError(
            "a plant file names its own models; publish the bundle, or leave out --plant"
        )
    every_s = parsed("--inspect-every", units.duration_s, inspect_every) if inspect_every else None

    async def main(plant: "Plant", playback: "Playback") -> None:
        async with running(plant) as process:
            process.until_done = True
            if as_json:
                print_events(process, as_json)
            else:
                _print_estimates(process)
            stages = services.at_the_source(process) if playback.topic is SIGNALS else []
            play = partial(playback.play, plant, speed or math.inf)
            await services.announce_models(process)
            process.feed(play, *stages)
            await services.start(process, () if plant.kafka else services.CHAIN)

    with TemporaryDirectory(prefix="edgelife-replay-", ignore_cleanup_errors=True) as scratch:
        plant = load_plant(plant_file) if plant_file else _scratch_plant(Path(scratch), model)
        name = _target(plant, machine)
        if DATASET.resembles(source):
            if time or ignore:
                raise UserError("--time and --ignore are for recordings, not data sets")
            playback = playing.of_dataset(source, name, plant.machines[name], life, tool, every_s)
        elif life or tool or every_s:
            raise UserError("--life, --tool and --inspect-every are for data sets, not recordings")
        else:
            from edgelife_daq.recordings import open_recording
            from edgelife_features.recording import starts_in_cut

            recording = open_recording(source, rate, time, ignore)
            opening = partial(starts_in_cut, plant.machines[name])
            playback = playing.of_recording(
                recording, name, plant.machines[name], opening, paced=bool(speed)
            )
        asyncio.run(main(plant, playback))


def _target(plant: "Plant", name: str | None) -> str:
    """Recorded cutting on a live machine would age its real edges."""
    targets = [each for each, machine in plant.machines.items() if not machine.live]
    if name is None and len(targets) == 1:
        return targets[0]
    if name is not None and not machine_named(plant, name).live:
        return name
    advice = f"choose one of {', '.join(targets[:20])} with --machine" if targets else "add one"
    raise UserError(f"a replay needs a machine with no `source:` or `control:`; {advice}")


def _scratch_plant(folder: Path, model: Path | None) -> "Plant":
    from msgspec.structs import asdict

    from edgelife.bundle import load_bundle
    from edgelife.inputs import PassInputs
    from edgelife.plant import Plant
    from edgelife.registry import Registry

    machine: dict[str, object] = {}
    if model:
        bundle, registry = load_bundle(model), Registry(str(folder / "models"))
        registry.promote("model", registry.publish("model", bundle, "replay"), "replay")
        machine = {
            "tools": {"T1": {"model": "model"}},
            "window": f"{bundle.manifest.window_s or 1:f}s",
        }
        if isinstance(inputs := bundle.manifest.inputs, PassInputs):
            machine["passes"] = asdict(inputs.shape)
    return Plant.model_validate({"machines": {"replay": machine}}, context={"folder": folder})


def _print_estimates(process: "Process") -> None:
    """Interleaved with the events, by their numbers."""
    from edgelife.host.ports import Outputs
    from edgelife.messages import Estimate, Event
    from edgelife.topics import ESTIMATES, EVENTS
    from edgelife_cli.printing import estimate_line, event_line

    def show(outputs: Outputs) -> None:
        zone = process.plant.timezone
        records = [*outputs.get(ESTIMATES, ()), *outputs.get(EVENTS, ())]
        for record in sorted(records, key=lambda each: each.seq):
            if isinstance(record, Estimate):
                print(estimate_line(record, zone))
            elif isinstance(record, Event):
                print(event_line(record, zone))
        sys.stdout.flush()

    process.listeners.append(show)
