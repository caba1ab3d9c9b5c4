"""The commands on wear readings: enter them, correct one, and withdraw one."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edgelife import units
from edgelife_cli.operating import At, Id, MachineId, ToolName, tell
from edgelife_cli.options import By, PlantFile, parsed

app = typer.Typer()

Wear = Annotated[list[str], typer.Argument(help="For each flute, such as 180um or 0.18mm.")]
ReadingId = Annotated[str, typer.Argument(metavar="READING", help="Its id, from `edges`.")]


@app.command()
def inspect(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    wear: Wear,
    by: By,
    at: At = None,
    removed: Annotated[
        bool, typer.Option("--removed", help="It is the edge that last came out.")
    ] = False,
    command_id: Id = None,
) -> None:
    """Enter an edge's measured flank wear."""
    from edgelife.messages import Inspection

    fields = {"tool": tool, "flutes_um": _flutes_um(wear), "removed": removed}
    sent = tell(plant_file, Inspection, machine, by, command_id, at, **fields)
    typer.echo(f"the reading's id is {sent.id}", err=True)


@app.command("inspect-sheet")
def inspect_sheet(
    plant_file: PlantFile,
    sheet: Annotated[Path, typer.Argument(help="CSV or xlsx: machine, tool, time, and wear.")],
    by: By,
    machine: Annotated[str | None, typer.Option(help="If the sheet has no such column.")] = None,
    tool: Annotated[str | None, typer.Option(help="If the sheet has no such column.")] = None,
    unit: Annotated[
        Literal["um", "mm"] | None, typer.Option(help="If the wear columns do not say.")
    ] = None,
) -> None:
    """Enter inspections from a sheet. Entering a row again changes nothing."""
    from edgelife.plant import load_plant
    from edgelife_cli.sending import send_all
    from edgelife_cli.wear_sheet import read_inspections

    plant = load_plant(plant_file)
    rows = read_inspections(sheet, plant, by, machine, tool, unit)
    send_all(plant, {f"{sheet}, line {line}": row for line, row in rows.items()})


@app.command()
def correct(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    reading: ReadingId,
    wear: Wear,
    by: By,
    at: At = None,
    command_id: Id = None,
) -> None:
    """Put the right figures in the place of a reading. It keeps its time, unless one is given."""
    from edgelife.messages import Inspection

    fields = {"tool": tool, "flutes_um": _flutes_um(wear), "corrects": reading}
    sent = tell(plant_file, Inspection, machine, by, command_id, at, **fields)
    typer.echo(f"the reading's id is now {sent.id}", err=True)


@app.command()
def withdraw(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    reading: ReadingId,
    by: By,
    command_id: Id = None,
) -> None:
    """Take back a reading, and any alarm that it caused."""
    from edgelife.messages import Withdraw

    tell(plant_file, Withdraw, machine, by, command_id, tool=tool, reading=reading)


def _flutes_um(wear: list[str]) -> tuple[float, ...]:
    return tuple(parsed("wear", units.wear_um, each) for each in wear)
