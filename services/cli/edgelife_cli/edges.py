"""The commands on a tool's edges: list them, declare a change, undo it, and say why it was made."""

from typing import Annotated, Literal

import typer

from edgelife.errors import UserError
from edgelife_cli.operating import At, Id, MachineId, ToolName, tell
from edgelife_cli.options import By, PlantFile, machine_named

app = typer.Typer()

Reason = Annotated[
    Literal["worn", "broken", "chipped", "scheduled", "job_change", "not_given"],
    typer.Option(case_sensitive=False, help="Why the old edge came out."),
]


@app.command()
def edges(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    most: Annotated[int, typer.Option(min=1, max=1000, help="How many of the latest.")] = 10,
) -> None:
    """List a tool's latest edges and their readings, with the ids that other commands take."""
    from contextlib import closing

    from edgelife.plant import load_plant
    from edgelife.tooling.ids import same_tool
    from edgelife_cli.printing import edge_line, reading_line
    from edgelife_cli.sending import read_statuses
    from edgelife_history.store import History

    plant = load_plant(plant_file)
    in_use = [e.edge.tool for each in read_statuses(plant, machine) for e in each.estimates]
    names = [name for name in in_use if same_tool(tool, name)]
    with closing(History(plant)) as history:
        found = [
            edge
            for name in names or [machine_named(plant, machine).tool_name(tool)]
            for edge in history.edges(machine, name, most)
        ]
        for edge in found:
            print(edge_line(edge, plant.timezone))
            for reading in history.readings(machine, edge.id):
                print(reading_line(reading, plant.timezone))
    if not found:
        raise UserError(f"the history has no edge of {tool} on {machine}")


@app.command("new-edge")
def new_edge(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    reason: Reason,
    by: By,
    at: At = None,
    command_id: Id = None,
) -> None:
    """Declare that a fresh edge went into a tool."""
    from edgelife.messages import NewEdge

    tell(plant_file, NewEdge, machine, by, command_id, at, tool=tool, reason=reason)


@app.command()
def undo(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    by: By,
    edge: Annotated[str, typer.Option(help="The id of the edge that never went in.")] = "",
    command_id: Id = None,
) -> None:
    """Take back a tool's last new edge, and give the one before it its life back."""
    from edgelife.messages import Undo

    tell(plant_file, Undo, machine, by, command_id, tool=tool, edge=edge)


@app.command("give-reason")
def give_reason(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    reason: Reason,
    by: By,
    edge: Annotated[str, typer.Option(help="Its id; by default, the last that came out.")] = "",
    command_id: Id = None,
) -> None:
    """Say why an edge came out, or correct the reason that was given."""
    from edgelife.messages import GiveReason

    tell(plant_file, GiveReason, machine, by, command_id, tool=tool, edge=edge, reason=reason)


@app.command()
def relearn(
    plant_file: PlantFile, machine: MachineId, tool: ToolName, by: By, command_id: Id = None
) -> None:
    """Have a tool's signature in the present job learned again."""
    from edgelife.messages import Relearn

    tell(plant_file, Relearn, machine, by, command_id, tool=tool)
