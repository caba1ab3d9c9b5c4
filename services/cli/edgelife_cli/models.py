"""`edgelife models` and `edgelife retrain`: the registry, and the gate in front of it."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.options import AsJson, By, PlantFile

if TYPE_CHECKING:
    from edgelife.dataset import Dataset
    from edgelife.plant import Plant
    from edgelife.registry import Registry

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, help="Publish, list, try, promote and roll back models.")
app.add_typer(models, name="models")


def _in_the_registry(name: str | None) -> str | None:
    from edgelife.model_names import name_for

    return name and name_for(name)


Where = Annotated[
    str, typer.Argument(metavar="PLANT.yaml", help="Or the registry's own folder or URL.")
]
Name = Annotated[
    str, typer.Argument(callback=_in_the_registry, help="A tool's `model`, or else its `type`.")
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DATASET", help="Lives to judge on; by default, the plant's history."),
]
OnlyName = Annotated[
    str | None, typer.Option(callback=_in_the_registry, help="Only the model of this name.")
]


def _with_a_reason(override: str | None) -> str | None:
    if override is not None and not override.strip():
        raise UserError("--override needs a reason, which goes on the record")
    return override


Override = Annotated[
    str | None,
    typer.Option(
        metavar="REASON", callback=_with_a_reason, help="Make it active whatever the gate says."
    ),
]


@models.command()
def publish(
    where: Where,
    name: Name,
    bundle_file: Annotated[Path, typer.Argument(metavar="BUNDLE")],
    by: By,
    and_promote: Annotated[bool, typer.Option("--promote", help="Then promote it.")] = False,
    data: Data = None,
    override: Override = None,
) -> None:
    """Prove a bundle, score it on lives that it never saw, and add it as a new version."""
    from edgelife.bundle import load_bundle
    from edgelife_training import promotion

    plant, registry = _open(where)
    bundle, lives = load_bundle(bundle_file), _lives(plant, data)
    candidate = promotion.judge_file(registry, name, bundle, bundle_file.name, by, lives)
    version = candidate.version
    print(f"published {name} version {version} ({bundle.manifest.model}): {candidate.verdict.why}")
    if and_promote or override:
        promotion.promote(registry, candidate, by, override)
        print(f"{name} version {version} is now active")
    else:
        print(f"it does not serve until: edgelife models promote {where} {name} {version}")


@models.command()
def promote(
    where: Where, name: Name, version: str, by: By, data: Data = None, override: Override = None
) -> None:
    """Make a version active, if it passes the gate. Running services follow by themselves."""
    from edgelife_training import promotion

    plant, registry = _open(where)
    if registry.active(name) == version:
        print(f"{name} version {version} is active already")
        return
    lives = None if override else _lives(plant, data)
    candidate = promotion.judge_version(registry, name, version, lives)
    promotion.promote(registry, candidate, by, override)
    print(f"{name} version {version} is now active")


@models.command()
def shadow(
    where: Where,
    name: Name,
    by: By,
    version: Annotated[str | None, typer.Argument()] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Leave no version in shadow.")] = False,
) -> None:
    """Have a version scored beside the active one, on the lives that end from now on."""
    from edgelife_training.promotion import prove

    if stop == (version is not None):
        raise UserError("give either the version to put in shadow, or --stop")
    _, registry = _open(where)
    if version:
        prove(registry.load(name, version), f"{name} version {version}")
    if version or registry.shadow(name):
        registry.put_in_shadow(name, version, by)
    print(f"{name} has {f'version {version}' if version else 'no version'} in shadow")


@models.command()
def score(plant_file: PlantFile, name: OnlyName = None) -> None:
    """Score the active and shadow versions on the lives that have ended since they began."""
    from edgelife.plant import load_plant
    from edgelife.registry import Registry
    from edgelife_training.plant_lives import PlantLives
    from edgelife_training.shadowing import score_in_use

    plant = load_plant(plant_file)
    registry, lives = Registry(plant.models), PlantLives(plant)

    def lines(name: str) -> list[str]:
        return list(score_in_use(registry, lives, name)) or ["too few new lives have ended yet"]

    _for_each(plant_file, registry.names(), name, lines)


@models.command()
def rollback(
    where: Where,
    name: Name,
    by: By,
    why: Annotated[str, typer.Option(help="For the record.")] = "",
) -> None:
    """Go back to the version that was active before this one."""
    print(f"{name} version {_open(where)[1].rollback(name, by, why)} is now active")


@models.command("list")
def list_models(
    where: Where,
    name: Annotated[str | None, typer.Argument(callback=_in_the_registry)] = None,
    as_json: AsJson = False,
) -> None:
    """Show each version with its data and scores, and who made it active and why."""
    import msgspec

    from edgelife.model_overview import Scorecard

    _, registry = _open(where)
    names = [each for each in registry.names() if name in (None, each)]
    if not names:
        print(f"{where} has no model {name or 'yet'}", file=sys.stderr)
    for each in names:
        active, decisions = registry.active(each), registry.decisions(each)
        shadow, results = registry.shadow(each), registry.results(each)
        for entry in registry.versions(each):
            in_shadow = shadow is not None and shadow.version == entry.version
            result = results.get(entry.version)
            its = [decision for decision in decisions if decision.version == entry.version]
            if as_json:
                more = {"name": each, "active": entry.version == active, "decisions": its}
                more |= {"shadow": in_shadow, "in_use": result}
                print(msgspec.json.encode(more | msgspec.structs.asdict(entry)).decode())
                continue
            gate = {True: "passed", False: "stopped", None: "not judged"}[entry.passed]
            mark = "  ACTIVE" if entry.version == active else "  SHADOW" if in_shadow else ""
            print(f"{each}/{entry.version}  {entry.model}{mark}")
            print(f"  data: {entry.data}\n  gate: {gate}; {entry.verdict}")
            if result:
                print(f"  in use: {Scorecard.of(result)}")
            print(f"  {entry.time:%Y-%m-%d %H:%M %Z}  publish by {entry.by}")
            for step in its:
                why = f": {step.why}" if step.why else ""
                print(f"  {step.time:%Y-%m-%d %H:%M %Z}  {step.action} by {step.by}{why}")


@app.command()
def retrain(
    plant_file: PlantFile,
    by: By,
    name: OnlyName = None,
    model: Annotated[
        str | None, typer.Option(help="The kind; by default auto, or else clock.")
    ] = None,
    most: Annotated[int, typer.Option(min=3, help="How many of the latest lives.")] = 200,
) -> None:
    """Train a model for each type of tool on the history, and promote what passes the gate."""
    from edgelife.plant import load_plant
    from edgelife.registry import Registry
    from edgelife_training.models import check_choice
    from edgelife_training.plant_lives import PlantLives
    from edgelife_training.retraining import retrain
    from edgelife_training.settings import Settings

    plant = load_plant(plant_file)
    check_choice([model] if model else [], Settings())
    registry, lives = Registry(plant.models), PlantLives(plant, most)
    _for_each(plant_file, lives.names, name, lambda each: retrain(registry, lives, each, model, by))


def _for_each(
    plant_file: Path, names: list[str], only: str | None, work: Callable[[str], Iterable[str]]
) -> None:
    """Prints what the work says. A mistake in one model does not hold up the others."""
    if only is not None and only not in names:
        raise UserError(f"{plant_file} has no model {only}; it has {', '.join(names) or 'none'}")
    if not names:
        print(f"{plant_file} has no model to work on yet", file=sys.stderr)
    mistakes = []
    for name in [only] if only else names:
        try:
            for line in work(name):
                print(f"{name}: {line}", flush=True)
        except UserError as mistake:
            mistakes.append(f"{plant_file}: model {name}: {mistake}")
    if mistakes:
        raise UserError("\n".join(mistakes))


def _open(where: str) -> "tuple[Plant | None, Registry]":
    from edgelife.plant import load_plant
    from edgelife.registry import Registry

    path = Path(where)
    if "://" not in where and (path.is_file() or path.suffix in (".yaml", ".yml")):
        plant = load_plant(path)
        return plant, Registry(plant.models)
    return None, Registry(where)


def _lives(plant: "Plant | None", data: Path | None) -> "Dataset | Plant | None":
    from edgelife.dataset import load_dataset

    return load_dataset(data) if data else plant
