"""What the commands that an operator sends have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from edgelife.messages import Command

MachineId = Annotated[str, typer.Argument(metavar="MACHINE", show_default=False)]
ToolName = Annotated[str, typer.Argument(metavar="TOOL", show_default=False)]
Id = Annotated[str | None, typer.Option("--id", help="Sent twice under one id, it counts once.")]
At = Annotated[
    str | None,
    typer.Option(metavar="TIME", help='"14:30", "2027-01-02 14:30" or "20min ago"; plant time.'),
]


def tell(
    plant_file: Path,
    kind: "type[Command]",
    machine: str,
    by: str,
    command_id: str | None,
    at: str | None = None,
    **fields: object,
) -> "Command":
    """Sends one command, and prints or raises what came of it."""
    from edgelife.plant import load_plant
    from edgelife_cli.sending import send
    from edgelife_cli.typed_times import is_ago, moment_ns

    plant = load_plant(plant_file)
    if at is not None:
        fields |= {"at_ns": moment_ns(at, plant), "ago": is_ago(at)}
    send(plant, command := kind.issue(machine, by, command_id, **fields))
    return command
