"""The commands that answer an alarm."""

from pathlib import Path
from typing import Annotated

import typer

from edgelife import units
from edgelife.errors import UserError
from edgelife_cli.operating import Id, MachineId, tell
from edgelife_cli.options import By, PlantFile, parsed

app = typer.Typer()

AlarmId = Annotated[str, typer.Argument(metavar="ALARM", help="Its id or kind, from `status`.")]


@app.command()
def acknowledge(
    plant_file: PlantFile, machine: MachineId, alarm: AlarmId, by: By, command_id: Id = None
) -> None:
    """Say that an alarm has been seen. No life is reset."""
    from edgelife.messages import Acknowledge

    tell(plant_file, Acknowledge, machine, by, command_id, alarm=_id(plant_file, machine, alarm))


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

    for_s = parsed("--for", units.duration_s, duration)
    alarm = _id(plant_file, machine, alarm)
    tell(plant_file, Shelve, machine, by, command_id, alarm=alarm, for_s=for_s)


@app.command()
def unshelve(
    plant_file: PlantFile, machine: MachineId, alarm: AlarmId, by: By, command_id: Id = None
) -> None:
    """Bring a shelved alarm back now."""
    from edgelife.messages import Unshelve

    tell(plant_file, Unshelve, machine, by, command_id, alarm=_id(plant_file, machine, alarm))


@app.command("mark-false")
def mark_false(
    plant_file: PlantFile, machine: MachineId, alarm: AlarmId, by: By, command_id: Id = None
) -> None:
    """Say that you have looked, and the alarm was wrong. It ends, and is recorded as false."""
    from edgelife.messages import MarkFalse

    tell(plant_file, MarkFalse, machine, by, command_id, alarm=_id(plant_file, machine, alarm))


def _id(plant_file: Path, machine: str, given: str) -> str:
    """A kind stands for the machine's alarm of that kind, if there is just one."""
    from edgelife.plant import load_plant
    from edgelife_cli.sending import read_statuses

    kind = given.lower().replace("-", "_").replace(" ", "_")
    statuses = read_statuses(load_plant(plant_file), machine)
    found = [alarm.id for each in statuses for alarm in each.alarms if alarm.kind == kind]
    if len(found) > 1:
        raise UserError(f"{machine} has several such alarms; name one of {', '.join(found)}")
    return found[0] if found else given
