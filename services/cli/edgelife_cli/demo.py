"""`edgelife demo`: a simulated shop in one process."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife_cli.options import AsJson

if TYPE_CHECKING:
    from edgelife.host.process import Process
    from edgelife.plant import Plant

app = typer.Typer()

SHOP = Path(__file__).with_name("demo_shop")


@app.command()
def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after so long.")] = None,
    as_json: AsJson = False,
) -> None:
    """Watch a simulated shop's edges wear down. Its models are valid for the simulator only."""
    import asyncio
    from tempfile import TemporaryDirectory

    from edgelife.host.process import running
    from edgelife_cli.run import print_events
    from edgelife_cli.services import SERVICES, start

    async def main(plant: "Plant") -> None:
        async with running(plant) as process:
            if as_json:
                print_events(process, as_json)
            else:
                process.supervisor.chore(_show_shop(process))
            await start(process, SERVICES)
            if seconds is not None:
                asyncio.get_running_loop().call_later(seconds, process.supervisor.stop.set)

    for quiet in ("edgelife", "edgelife_inference", "edgelife_history"):
        logging.getLogger(quiet).setLevel(logging.WARNING)
    typer.echo("This shop is simulated, and its models are valid for the simulator only.", err=True)
    with TemporaryDirectory(prefix="edgelife-demo-", ignore_cleanup_errors=True) as folder:
        asyncio.run(main(_set_up(Path(folder))))


def _set_up(folder: Path) -> "Plant":
    import shutil

    from edgelife.bundle import load_bundle
    from edgelife.plant import load_plant
    from edgelife.registry import Registry

    plant = load_plant(Path(shutil.copy(SHOP / "plant.yaml", folder)))
    registry = Registry(plant.models)
    for path in SHOP.glob("*.bundle"):
        registry.promote(path.stem, registry.publish(path.stem, load_bundle(path), "demo"), "demo")
    return plant


async def _show_shop(process: "Process") -> None:
    """On a terminal the table stays below the events; in a file it is repeated now and then."""
    import asyncio

    from rich.console import Console
    from rich.live import Live

    from edgelife_cli.printing import event_line, shop_table

    console = Console(highlight=False, markup=False, width=None if Console().is_terminal else 120)
    process.on_own_event(lambda event: console.print(event_line(event, None), soft_wrap=True))
    with Live(console=console, auto_refresh=False, transient=not console.is_terminal) as live:
        while True:
            await asyncio.sleep(0.5 if console.is_terminal else 5)
            table = shop_table((await process.link.statuses()).values())
            if console.is_terminal:
                live.update(table, refresh=True)
            else:
                console.print(table)
