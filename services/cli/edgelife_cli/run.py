"""`edgelife run`: the chain, or a part of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.options import AsJson, PlantFile, machine_named
from edgelife_cli.services import SERVICES, services_named, start

if TYPE_CHECKING:
    from edgelife.host.process import Process

app = typer.Typer()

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
    from edgelife.host.process import running
    from edgelife.plant import load_plant
    from edgelife.plant.following import follow_additions
    from edgelife_cli.moving import refuse_stranded_state

    services = services_named(stages)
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
            await start(process, services, machine or ())

    with health.served(plant.metrics.host, next(port for port in ports if port is not None)):
        asyncio.run(main())


def print_events(process: "Process", as_json: bool) -> None:
    from edgelife_cli.printing import event_line, print_cloud_event

    zone = process.plant.timezone
    process.on_own_event(
        print_cloud_event if as_json else lambda event: print(event_line(event, zone), flush=True)
    )
