"""Finds what a request is about."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from edgelife_fleet.view import MachineView, PlantView

MOST_ROWS = 500


async def _view(request: Request) -> PlantView:
    view: PlantView = request.app.state.view
    return view


View = Annotated[PlantView, Depends(_view)]


async def find_machine(view: View, machine: str) -> MachineView:
    if machine not in view.plant.machines:
        raise HTTPException(404, f"the plant file has no machine {machine[:64]!r}")
    return view.machine(machine)


NamedMachine = Annotated[MachineView, Depends(find_machine)]


async def _chosen_machines(view: View, machine: str | None = None) -> list[MachineView]:
    return [await find_machine(view, machine)] if machine else view.machines()


async def _machine_name(view: View, machine: str | None = None) -> str | None:
    return (await find_machine(view, machine)).name if machine else None


ChosenMachines = Annotated[list[MachineView], Depends(_chosen_machines)]
MachineName = Annotated[str | None, Depends(_machine_name)]
Limit = Annotated[int, Query(ge=1, le=MOST_ROWS)]
Offset = Annotated[int, Query(ge=0, le=10**7)]
Text = Annotated[str, Query(max_length=300, pattern=r"^[^\x00]*$")]
