"""The commands on the tool catalogue, jobs and mounting."""

from pathlib import Path
from typing import Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.operating import Id, MachineId, ToolName, tell
from edgelife_cli.options import AsJson, By, PlantFile, machine_named

app = typer.Typer()


@app.command()
def tools(
    plant_file: PlantFile,
    machine: Annotated[str | None, typer.Argument(metavar="[MACHINE]")] = None,
    as_json: AsJson = False,
) -> None:
    """List the tool catalogue, with who last changed each tool."""
    import json
    from contextlib import closing

    from edgelife.plant import load_plant
    from edgelife_cli.printing import as_plain, listing_line
    from edgelife_history.store import History

    plant = load_plant(plant_file)
    if machine is not None:
        machine_named(plant, machine)
    with closing(History(plant)) as history:
        catalogue = history.catalogue()
    listed = [(on, each) for on in catalogue if machine in (None, on) for each in catalogue[on]]
    if not (listed or as_json):
        raise UserError("the history has no tools yet; they appear once `edgelife run` has run")
    for on, listing in listed:
        if as_json:
            print(json.dumps({"machine": on} | as_plain(listing)))
        else:
            print(listing_line(on, listing, plant.timezone))


@app.command("set-tool")
def set_tool(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    by: By,
    settings: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="As in the plant file; KEY= takes one away."),
    ] = None,
    job: Annotated[str, typer.Option(help="Set its life or life_parts in this job alone.")] = "",
    command_id: Id = None,
) -> None:
    """Add a tool to the catalogue, or change its settings, while the plant runs."""
    from edgelife.messages import EditTool
    from edgelife.tooling.wording import parse_changes

    pairs = [each.partition("=") for each in settings or ()]
    if unpaired := [key for key, mark, _ in pairs if not mark]:
        raise UserError(f"{unpaired[0]!r} is no setting; write it like life_parts=80")
    try:
        changes = parse_changes({key.replace("-", "_"): value for key, _, value in pairs})
    except ValueError as mistake:
        raise UserError(str(mistake)) from mistake
    tell(plant_file, EditTool, machine, by, command_id, tool=tool, changes=changes, job=job)


@app.command("tool-sheet")
def tool_sheet(
    plant_file: PlantFile,
    sheet: Annotated[Path, typer.Argument(help="CSV or xlsx, with a row for each tool.")],
    by: By,
    machine: Annotated[
        list[str] | None, typer.Option(help="For rows that name no machine; give it for each.")
    ] = None,
) -> None:
    """Add tools to the catalogue, or change them, from a sheet."""
    from edgelife.plant import load_plant
    from edgelife.tooling.tool_sheet import read_tool_sheet
    from edgelife_cli.sending import send_all

    plant = load_plant(plant_file)
    send_all(plant, read_tool_sheet(sheet, plant, by, machine or ()))


@app.command()
def mount(
    plant_file: PlantFile,
    machine: MachineId,
    station: Annotated[str, typer.Argument(metavar="STATION", show_default=False)],
    by: By,
    tool: Annotated[str, typer.Argument(metavar="[TOOL]", help="By default, its own.")] = "",
    job: Annotated[str, typer.Option(help="Only in this job.")] = "",
    command_id: Id = None,
) -> None:
    """Say which tool a station holds. The one that it held is parked, and keeps its age."""
    from edgelife.messages import Mount

    tell(plant_file, Mount, machine, by, command_id, station=station, tool=tool, job=job)


@app.command()
def job(
    plant_file: PlantFile,
    machine: MachineId,
    by: By,
    name: Annotated[str, typer.Argument(metavar="[JOB]", help="By default, the program.")] = "",
    program: Annotated[str, typer.Option(help="Only say that this program is of the job.")] = "",
    command_id: Id = None,
) -> None:
    """Say which job a machine is set up for."""
    from edgelife.messages import NameJob

    tell(plant_file, NameJob, machine, by, command_id, job=name, program=program)
