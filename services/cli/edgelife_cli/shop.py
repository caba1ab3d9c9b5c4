"""What an operator does, on the command line: look, change an edge, inspect, answer an alarm."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edgelife import units
from edgelife.errors import UserError
from edgelife_cli.options import AsJson, By, PlantFile, parsed

app = typer.Typer()

MachineId = Annotated[str, typer.Argument(metavar="MACHINE", show_default=False)]
ToolName = Annotated[str, typer.Argument(metavar="TOOL", show_default=False)]
AlarmId = Annotated[str, typer.Argument(metavar="ALARM", help="Its id or kind, from `status`.")]
Id = Annotated[str | None, typer.Option("--id", help="Sent twice under one id, it counts once.")]
At = Annotated[
    str | None,
    typer.Option(metavar="TIME", help='"14:30", "2027-01-02 14:30" or "20min ago"; plant time.'),
]


@app.command()
def status(
    plant_file: PlantFile,
    machine: Annotated[str | None, typer.Argument(metavar="[MACHINE]")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each edge in use, and the alarms."""
    import json

    from rich.console import Console

    from edgelife_cli.desk import Desk
    from edgelife_cli.printing import alarm_line, as_plain, shop_table, staleness

    desk = Desk(plant_file)
    statuses = desk.statuses(machine)
    if as_json:
        for each in statuses:
            print(json.dumps(as_plain(each)))
        return
    if not statuses:
        raise UserError("no machine has reported yet; is `edgelife run` running?")
    Console(width=None if Console().is_terminal else 140).print(shop_table(statuses))
    for each in statuses:
        for alarm in each.alarms:
            print(alarm_line(alarm))
        if desk.plant.machines[each.machine].live and (warning := staleness(each)):
            typer.echo(warning, err=True)


@app.command("new-edge")
def new_edge(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    reason: Annotated[
        Literal["worn", "broken", "chipped", "scheduled", "job_change"],
        typer.Option(case_sensitive=False, help="Why the old edge came out."),
    ],
    by: By,
    at: At = None,
    command_id: Id = None,
) -> None:
    """Declare that a fresh edge went into a tool."""
    from edgelife.messages import NewEdge
    from edgelife_cli.desk import Desk

    desk = Desk(plant_file)
    fields = {"tool": tool, "reason": reason, "at_ns": desk.moment_ns(at)}
    desk.submit([NewEdge.issue(machine, by, command_id, **fields)])


@app.command()
def undo(
    plant_file: PlantFile, machine: MachineId, tool: ToolName, by: By, command_id: Id = None
) -> None:
    """Take back a tool's last new edge, and give the one before it its life back."""
    from edgelife.messages import Undo
    from edgelife_cli.desk import Desk

    Desk(plant_file).submit([Undo.issue(machine, by, command_id, tool=tool)])


@app.command()
def inspect(
    plant_file: PlantFile,
    machine: MachineId,
    tool: ToolName,
    wear: Annotated[list[str], typer.Argument(help="For each flute, such as 180um or 0.18mm.")],
    by: By,
    at: At = None,
    removed: Annotated[
        bool, typer.Option("--removed", help="It is the edge that last came out.")
    ] = False,
    command_id: Id = None,
) -> None:
    """Enter an edge's measured flank wear."""
    from edgelife.messages import Inspection
    from edgelife_cli.desk import Desk

    desk = Desk(plant_file)
    flutes_um = tuple(parsed("wear", units.wear_um, each) for each in wear)
    fields = {"tool": tool, "flutes_um": flutes_um, "at_ns": desk.moment_ns(at), "removed": removed}
    desk.submit([Inspection.issue(machine, by, command_id, **fields)])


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
    from edgelife_cli.desk import Desk
    from edgelife_cli.wear_sheet import read_inspections

    desk = Desk(plant_file)
    rows = read_inspections(sheet, desk.plant, by, machine, tool, unit)
    desk.submit(list(rows.values()), [f"{sheet}, line {line}" for line in rows])


@app.command()
def acknowledge(
    plant_file: PlantFile, machine: MachineId, alarm: AlarmId, by: By, command_id: Id = None
) -> None:
    """Say that an alarm has been seen. No life is reset."""
    from edgelife.messages import Acknowledge
    from edgelife_cli.desk import Desk

    desk = Desk(plant_file)
    desk.submit([Acknowledge.issue(machine, by, command_id, alarm=desk.alarm_id(machine, alarm))])


@app.command()
def shelve(
    plant_file: PlantFile,
    machine: MachineId,
    alarm: AlarmId,
    by: By,
    duration: Annotated[str, typer.Option("--for", help="At most 24h.")] = "1h",
    command_id: Id = None,
) -> None:
    """Put an alarm aside for a while. It comes back if its cause is still there."""
    from edgelife.messages import Shelve
    from edgelife_cli.desk import Desk

    desk = Desk(plant_file)
    for_s = parsed("--for", units.duration_s, duration)
    alarm_id = desk.alarm_id(machine, alarm)
    desk.submit([Shelve.issue(machine, by, command_id, alarm=alarm_id, for_s=for_s)])
