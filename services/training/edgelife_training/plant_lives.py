"""The lives and the terms of each of a plant's model names, from its history."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from statistics import median
from typing import NamedTuple

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, ToolSettings
from edgelife.model_names import model_name
from edgelife.plant import Plant
from edgelife.tooling.fixed_interval import OVERRUN_COST
from edgelife_history.export import export_lives, tools_seen
from edgelife_history.store import History
from edgelife_training.contest import Terms
from edgelife_training.counts.endings import with_inferred_reasons

LATEST_LIVES = 200


class TrainingLives(NamedTuple):
    dataset: Dataset
    terms: Terms
    summary: str
    """What the history had, in words."""


class PlantLives:
    """Every method may block, and raises OutageError while the history is away."""

    def __init__(self, plant: Plant, most: int = LATEST_LIVES) -> None:
        self._plant, self._most = plant, most
        self._users: defaultdict[str, list[ToolSettings]] = defaultdict(list)
        with closing(History(plant)) as history:
            for (machine, tool), settings in tools_seen(history, plant).items():
                self._users[model_name(machine, tool, settings)].append(settings)
        self.names = sorted(self._users)
        """Of the models of all tools that are listed or have cut."""

    def of(self, name: str, ended_after: datetime | None = None) -> TrainingLives:
        """Raises UserError if the tools of this name cannot share a model."""

        def wanted(machine: str, tool: str, settings: ToolSettings) -> bool:
            return model_name(machine, tool, settings) == name

        after_ns = round(ended_after.timestamp() * SECOND_NS) if ended_after else None
        with closing(History(self._plant)) as history:
            export = export_lives(history, self._plant, wanted, self._most, ended_after_ns=after_ns)
        terms = _terms(self._plant, self._users[name], export.dataset)
        export = export._replace(dataset=with_inferred_reasons(export.dataset, terms.count_s))
        return TrainingLives(export.dataset, terms, str(export))


def _terms(plant: Plant, users: Sequence[ToolSettings], dataset: Dataset) -> Terms:
    """Where the tools differ: the dearest overrun, and the middle count."""
    limits_um = sorted({tool.limit_um for tool in users if tool.limit_um})
    if len(limits_um) > 1:
        limits = " and ".join(f"{limit_um:g} µm" for limit_um in limits_um)
        raise UserError(f"its tools have limits of {limits}; give each limit a `model:` of its own")
    parts_s = [life.age_s[-1] / life.parts for life in dataset.lives if life.parts and life.reason]
    counts_s = [_count_s(tool, float(median(parts_s)) if parts_s else None) for tool in users]
    counted_s = [count_s for count_s in counts_s if count_s]
    overrun_costs = [plant.money.overrun_edges(tool, OVERRUN_COST) for tool in users]
    return Terms(
        limits_um[0] if limits_um else None,
        max(overrun_costs, default=OVERRUN_COST),
        median(counted_s) if counted_s else None,
    )


def _count_s(tool: ToolSettings, part_s: float | None) -> float | None:
    by_parts_s = tool.life_parts and part_s and tool.life_parts * part_s
    return min(filter(None, (tool.life_s, by_parts_s)), default=None)
