"""`edgelife run`: the chain, or a part of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.options import AsJson, PlantFile, machine_named

if TYPE_CHECKING:
    from edgelife_cli.process import Process

app = typer.Typer()

SERVICES = ("daq", "features", "inference", "rul", "fleet", "history")
FIRST_METRICS_PORT = 9410


@app.command()
def run(
    plant_file: PlantFile,
    stages: Annotated[
        str, typer.Option(metavar="A,B", help="The services to run in this process.")
    ] = ",".join(SERVICES),
    machine: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Acquire only from this one; repeatable.")
    ] = None,
    metrics_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For /metrics and health; 0 takes any.")
    ] = None,
    until_done: Annotated[
        bool,
        typer.Option("--until-done", help="End once the sources have, and the spool is empty."),
    ] = False,
    dead_letter_limit: Annotated[
        int, typer.Option(min=0, help="Stop when bad records outnumber good ones by this many.")
    ] = 1000,
    as_json: AsJson = False,
) -> None:
    """Run the chain, or a part of it. Events are printed as they are raised."""
    import asyncio

    from edgelife.host import health
    from edgelife.plant import load_plant
    from edgelife.plant.following import follow_additions
    from edgelife_cli.moving import refuse_stranded_state
    from edgelife_cli.process import running

    services = _services(stages)
    plant = load_plant(plant_file)
    for name in machine or ():
        machine_named(plant, name)
    if machine and "daq" not in services:
        raise UserError(
            "--machine chooses what daq acquires; other services share out all machines"
        )
    ports = (metrics_port, plant.metrics.port, FIRST_METRICS_PORT + SERVICES.index(services[0]))
    refuse_stranded_state(plant, plant_file)

    async def main() -> None:
        async with running(plant) as process:
            process.until_done, process.dead_letter_limit = until_done, dead_letter_limit
            process.supervisor.chore(follow_additions(plant, Path(plant_file)))
            print_events(process, as_json)
            await start(process, services, machine)

    with health.served(plant.metrics.host, next(port for port in ports if port is not None)):
        asyncio.run(main())


async def start(process: "Process", services: list[str], only: list[str] | None = None) -> None:
    from edgelife_cli import wiring

    plant = process.plant
    names = only or plant.machines
    live = {name: plant.machines[name] for name in names if plant.machines[name].live}
    if "daq" in services and live:
        from edgelife_daq.acquisition import Acquisition

        acquisition = Acquisition(plant, live)
        at_the_edge = "features" in services or plant.kafka is None
        wiring.start_source(process, acquisition.run, with_features=at_the_edge)
        if any(machine.record for machine in live.values()):
            process.on_any_event(acquisition.record_around)
        if set(services) <= {"daq", "features"}:
            return
    elif set(services) == {"daq"}:
        raise UserError("there is nothing to acquire: no chosen machine has a source or control")
    await wiring.start_services(process, services)
    if not process.until_done:
        process.supervisor.stay()


def print_events(process: "Process", as_json: bool) -> None:
    from edgelife_cli.printing import event_line, print_cloud_event

    zone = process.plant.timezone
    process.on_own_event(
        print_cloud_event if as_json else lambda event: print(event_line(event, zone), flush=True)
    )


def _services(stages: str) -> list[str]:
    named = {each.strip().lower() for each in stages.split(",") if each.strip()}
    if not named or named - set(SERVICES):
        raise UserError(f"--stages takes any of {', '.join(SERVICES)}, but got {stages!r}")
    return [each for each in SERVICES if each in named]
