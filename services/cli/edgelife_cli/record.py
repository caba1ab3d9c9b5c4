"""`edgelife record`: raw signals from the running service, on demand."""

from pathlib import Path
from typing import Annotated

import typer

from edgelife.errors import UserError

app = typer.Typer()


@app.command()
def record(
    plant_file: Annotated[Path, typer.Argument(metavar="PLANT.yaml")],
    machine: Annotated[str, typer.Option(metavar="ID")],
    seconds: Annotated[float, typer.Option(metavar="N")] = 10,
) -> None:
    """Save a running machine's next seconds of raw signals as TDMS, and print the file's path."""
    from edgelife.plant import load_plant
    from edgelife.plant.sources import MAX_RECORDING_S
    from edgelife_daq.recorder import record_on_request

    if not 0.1 <= seconds <= MAX_RECORDING_S:
        raise UserError(f"--seconds is {seconds:g}; give 0.1 to {MAX_RECORDING_S}")
    plant = load_plant(plant_file)
    if machine not in plant.machines:
        raise UserError(
            f"{plant_file} has no machine {machine}; it has {', '.join(plant.machines)}"
        )
    if plant.machines[machine].record is None:
        raise UserError(
            f"{plant_file}: machines.{machine} has no `record:` section; "
            "add one, and start the service again"
        )
    print(record_on_request(plant.state, machine, seconds))
