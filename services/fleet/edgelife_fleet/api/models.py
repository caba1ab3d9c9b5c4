"""Which model is active, which is in shadow, and how each has done."""

from collections import defaultdict
from datetime import datetime

from fastapi import APIRouter

from edgelife.model_overview import models_of
from edgelife_fleet.api.archive import Store
from edgelife_fleet.api.lookup import View
from edgelife_fleet.api.replies import Reply

router = APIRouter(tags=["Models"])
_registry = Store("registry of models", 1)


class Scorecard(Reply):
    """On lives that it was not trained on. A cost is in edges for an hour of cutting."""

    lives: int
    cost_per_hour: float | None
    count_cost_per_hour: float | None
    """Under the plant's own count."""
    fixed_interval_cost_per_hour: float | None
    life_used: float | None
    overruns: int | None
    rul_rmse_s: float | None


class Version(Reply):
    version: str
    kind: str
    published: datetime
    passed: bool | None
    verdict: str
    at_the_gate: Scorecard | None
    in_use: Scorecard | None
    """On the lives that ended while it was active or in shadow."""


class Tenure(Reply):
    version: str
    since: datetime
    by: str


class Model(Reply):
    name: str
    tools: list[tuple[str, str]]
    """The machine and tool of each that uses it."""
    active: Tenure | None
    shadow: Tenure | None
    versions: list[Version]
    """Newest first."""
    damage: str
    """Why the registry cannot say more of it."""


@router.get("/models")
async def models(view: View) -> list[Model]:
    """Every model in the registry, with its versions and their scores."""
    found = [Model.model_validate(each) for each in await _registry(models_of, view.plant)]
    users = defaultdict(list)
    for machine in view.machines():
        for each in machine.edges:
            users[each.model.rpartition("/")[0]].append((machine.name, each.edge.tool))
    for model in found:
        model.tools = list(dict.fromkeys(model.tools + users[model.name]))
    return found
