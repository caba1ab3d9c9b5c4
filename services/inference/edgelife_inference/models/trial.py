"""Tries the model that each tool would be served, for `edgelife check`."""

from collections.abc import Sequence
from functools import cache

from edgelife.errors import UserError
from edgelife.inputs import RowInputs
from edgelife.model_names import model_name
from edgelife.plant import Machine, Plant, Tool
from edgelife.registry import Registry
from edgelife_inference.models.model import Model
from edgelife_inference.models.rows import places
from edgelife_inference.models.suitability import misfit

_FROM_A_CONTROL = ("speed_rpm", "feed_mm_min", "feed_override_pct")


class ModelTrials:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._active = cache(self._load)

    def try_tool(self, machine_id: str, tool: str, packed_columns: str) -> str:
        """What the tool will go by, given the columns of its machine's windows.

        Raises UserError if its model would be refused, and OutageError if the registry is away.
        """
        machine = self._plant.machines[machine_id]
        settings = machine.tool(tool)
        if (active := self._active(model_name(machine_id, tool, settings))) is None:
            return _without_a_model(settings)
        label, model = active
        if reason := misfit(model.manifest, machine, settings):
            raise UserError(f"model {label} does not fit: {reason}")
        inputs = model.manifest.inputs
        columns = inputs.columns if isinstance(inputs, RowInputs) and machine.channels else ()
        if lacking := _lacking(columns, machine, packed_columns):
            raise UserError(f"model {label} needs {', '.join(lacking[:5])}, from no listed channel")
        return f"model {label} loads, and gives its sample's output"

    def _load(self, name: str) -> tuple[str, Model] | None:
        registry = Registry(self._plant.models)
        if (version := registry.active(name)) is None:
            return None
        return f"{name}/{version}", Model(registry.load(name, version))


def _without_a_model(settings: Tool) -> str:
    counted = settings.life_s or settings.life_parts
    if settings.model is None:
        return "no model; it goes by its life and load" if counted else "no model, and no `life`"
    absent = f"the registry has no active {settings.model}"
    if counted:
        return f"{absent} yet; until `edgelife retrain` makes one, it goes by its life and load"
    raise UserError(f"{absent}; publish one, or give the tool a `life` to go by until then")


def _lacking(columns: tuple[str, ...], machine: Machine, packed_columns: str) -> Sequence[str]:
    wired = [name for name, channel in machine.channels.items() if channel.role == "condition"]
    conditions = {name.casefold() for name in (*wired, *_FROM_A_CONTROL)}
    needed = (columns[place] for place in places(packed_columns, columns).conditions)
    return [column for column in needed if column.casefold() not in conditions]
