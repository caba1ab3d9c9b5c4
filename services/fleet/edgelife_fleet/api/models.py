"""Which model is active, which is in shadow, and how each has done."""

import asyncio
from collections import defaultdict
from datetime import datetime

from fastapi import APIRouter, HTTPException

from edgelife.errors import OutageError
from edgelife.model_overview import models_of
from edgelife_fleet.api.lookup import View
from edgelife_fleet.api.replies import Reply

router = APIRouter(tags=["Models"])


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
    try:
        found = [
            Model.model_validate(each) for each in await asyncio.to_thread(models_of, view.plant)
        ]
    except OutageError as error:
        raise HTTPException(503, "the registry of models is not answering") from error
    users = defaultdict(list)
    for machine in view.machines():
        for each in machine.edges:
            users[each.model.rpartition("/")[0]].append((machine.name, each.edge.tool))
    for model in found:
        model.tools = list(dict.fromkeys(model.tools + users[model.name]))
    return found
