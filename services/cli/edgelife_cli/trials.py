"""Asks each service to try its part of a plant, for `edgelife check`."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from importlib import import_module

from edgelife.columns import belongs_to
from edgelife.errors import OutageError, UserError
from edgelife.inputs import RowInputs
from edgelife.plant import Machine, Plant, Tool
from edgelife.registry import Registry
from edgelife_cli.extras import naming_missing_extras
from edgelife_daq.commissioning import Finding, check_machine
from edgelife_fleet.service import try_board
from edgelife_history.database import Database
from edgelife_history.delivering.people import try_recipient
from edgelife_history.delivering.webhooks import try_webhook
from edgelife_inference.models.model import Model
from edgelife_inference.models.suitability import misfit

_MACHINES_AT_ONCE = 16

_Loader = Callable[[str], tuple[str, Model] | None]


def try_plant(plant: Plant, only: Sequence[str], seconds: float) -> Iterator[Finding]:
    """With `only` some machines, as on an edge PC, the server's parts are left out."""
    machine_ids = list(dict.fromkeys(only or plant.machines))
    load = cache(partial(_active_model, plant))
    with ThreadPoolExecutor(_MACHINES_AT_ONCE) as pool:
        trials = pool.map(lambda id_: check_machine(id_, plant.machines[id_], seconds), machine_ids)
        for machine_id, findings in zip(machine_ids, trials, strict=True):
            yield from findings
            machine = plant.machines[machine_id]
            for name, tool in machine.tools.items():
                yield _tried(f"{machine_id} {name}", partial(_try_model, load, machine, tool))
    if plant.kafka:
        yield _tried("broker", lambda: asyncio.run(_try_broker(plant)))
    if only:
        return
    yield _tried("database", partial(_try_database, plant))
    for name, webhook in plant.history.webhooks.items():
        yield _tried(f"webhook {name}", partial(try_webhook, name, webhook))
    for name, recipient in plant.history.notify.items():
        yield _tried(f"notify {name}", partial(try_recipient, name, recipient))
    yield _tried("board", partial(try_board, plant.board))
    if plant.kafka:
        yield _tried("fleet", _try_faust)


def _tried(subject: str, trial: Callable[[], str]) -> Finding:
    try:
        with naming_missing_extras():
            return Finding(subject, trial())
    except (UserError, OutageError) as failure:
        return Finding(subject, str(failure), ok=False)


def _active_model(plant: Plant, name: str) -> tuple[str, Model] | None:
    registry = Registry(plant.models)
    if (version := registry.active(name)) is None:
        return None
    return f"{name}/{version}", Model(registry.load(name, version))


def _try_model(load: _Loader, machine: Machine, tool: Tool) -> str:
    counted = tool.life_s or tool.life_parts
    if tool.model is None:
        return "no model; it goes by its life and load" if counted else "no model, and no `life`"
    if (active := load(tool.model)) is None:
        absent = f"the registry has no active {tool.model}"
        if counted:
            return f"{absent} yet; until `edgelife retrain` makes one, it goes by its life and load"
        raise UserError(f"{absent}; publish one, or give the tool a `life` to go by until then")
    label, model = active
    if reason := misfit(model.manifest, machine, tool):
        raise UserError(f"model {label} does not fit: {reason}")
    inputs = model.manifest.inputs
    if isinstance(inputs, RowInputs) and machine.channels:
        lacking = [c for c in inputs.columns if not _is_supplied(c, machine)]
        if lacking:
            raise UserError(f"model {label} needs {', '.join(lacking[:5])}, from no listed channel")
    return f"model {label} loads, and gives its sample's output"


def _is_supplied(column: str, machine: Machine) -> bool:
    conditions = ("speed_rpm", "feed_mm_min", "feed_override_pct")
    return column in conditions or any(belongs_to(column, name) for name in machine.channels)


async def _try_broker(plant: Plant) -> str:
    """It creates no topic."""
    from aiokafka.admin import AIOKafkaAdminClient

    from edgelife.host.kafka import Broker, patiently, started

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # the finding says it once
    settings = Broker(plant).settings
    async with started(AIOKafkaAdminClient(**settings)) as admin, patiently("listing brokers"):
        brokers = (await admin.describe_cluster())["brokers"]
    return f"{settings['bootstrap_servers']} answers, for a cluster of {len(brokers)}"


def _try_faust() -> str:
    return f"Faust {import_module('faust').__version__} is installed, for the board on Kafka"


def _try_database(plant: Plant) -> str:
    with closing(Database(plant)) as database:
        return f"{database.name} opens, and its schema is up to date"
