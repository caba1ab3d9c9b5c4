"""`edgelife models` and `edgelife retrain`: the registry, and the gate in front of it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.options import AsJson, By, PlantFile

if TYPE_CHECKING:
    from edgelife.bundle import Bundle
    from edgelife.plant import Plant
    from edgelife.registry import Registry
    from edgelife_training.gate import Verdict

app = typer.Typer()
models = typer.Typer(no_args_is_help=True, help="Publish, list, promote and roll back models.")
app.add_typer(models, name="models")

Where = Annotated[
    str, typer.Argument(metavar="PLANT.yaml", help="Or the registry's own folder or URL.")
]
Name = Annotated[str, typer.Argument(help="As in a tool's `model:`.")]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DATASET", help="Lives to judge on; by default, the plant's history."),
]
Override = Annotated[
    str | None, typer.Option(metavar="REASON", help="Make it active whatever the gate says.")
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

    plant, registry = _open(where)
    bundle = load_bundle(bundle_file)
    decisions = len(registry.decisions(name))
    _check(bundle, str(bundle_file), override)
    verdict = _judge(plant, registry, name, bundle, data)
    trained_on = f"{len(bundle.manifest.lives)} lives, from {bundle_file.name}"
    version = registry.publish(
        name,
        bundle,
        by,
        verdict.scores,
        data=trained_on,
        passed=verdict.passed,
        verdict=verdict.why,
    )
    print(f"published {name} version {version} ({bundle.manifest.model}): {verdict.why}")
    if and_promote or override:
        _promote(registry, name, version, by, verdict, override, decisions)
    else:
        print(f"it does not serve until: edgelife models promote {where} {name} {version}")


@models.command()
def promote(
    where: Where, name: Name, version: str, by: By, data: Data = None, override: Override = None
) -> None:
    """Make a version active, if it passes the gate. Running services follow by themselves."""
    from edgelife_training.gate import Verdict

    plant, registry = _open(where)
    bundle = registry.load(name, version)
    decisions = len(registry.decisions(name))
    _check(bundle, f"{name} version {version}", override)
    if registry.active(name) == version:
        print(f"{name} version {version} is active already")
        return
    recorded = registry.version(name, version)
    verdict = Verdict(recorded.passed, recorded.verdict)
    if not override:
        fresh = _judge(plant, registry, name, bundle, data)
        # The old verdict holds, for want of a new one, unless it was won against another version.
        outdated = verdict.passed and any(d.time > recorded.time for d in registry.decisions(name))
        if fresh.passed is not None or verdict.passed is None or outdated:
            verdict = fresh
    _promote(registry, name, version, by, verdict, override, decisions)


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
    where: Where, name: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False
) -> None:
    """Show each version with its data and scores, and who made it active and why."""
    import msgspec

    _, registry = _open(where)
    names = [each for each in registry.names() if name in (None, each)]
    if not names:
        print(f"{where} has no model {name or 'yet'}", file=sys.stderr)
    for each in names:
        active, decisions = registry.active(each), registry.decisions(each)
        for entry in registry.versions(each):
            its = [decision for decision in decisions if decision.version == entry.version]
            if as_json:
                more = {"name": each, "active": entry.version == active, "decisions": its}
                print(msgspec.json.encode(more | msgspec.structs.asdict(entry)).decode())
                continue
            gate = {True: "passed", False: "stopped", None: "not judged"}[entry.passed]
            mark = "  ACTIVE" if entry.version == active else ""
            print(f"{each}/{entry.version}  {entry.model}{mark}")
            print(f"  data: {entry.data}\n  gate: {gate}; {entry.verdict}")
            print(f"  {entry.time:%Y-%m-%d %H:%M %Z}  publish by {entry.by}")
            for step in its:
                why = f": {step.why}" if step.why else ""
                print(f"  {step.time:%Y-%m-%d %H:%M %Z}  {step.action} by {step.by}{why}")


@app.command()
def retrain(
    plant_file: PlantFile,
    by: By,
    name: Annotated[str | None, typer.Option(help="Only the model of this name.")] = None,
    model: Annotated[
        str | None, typer.Option(help="The kind; by default auto, or else clock.")
    ] = None,
    most: Annotated[int, typer.Option(min=3, help="How many of the latest lives.")] = 200,
) -> None:
    """Train each of the plant's models on its history, and promote what passes the gate."""
    from edgelife.plant import load_plant
    from edgelife_training import retraining
    from edgelife_training.models import check_choice
    from edgelife_training.settings import Settings

    plant = load_plant(plant_file)
    check_choice([model] if model else [], Settings())
    names = [each for each in retraining.model_names(plant) if name in (None, each)]
    if not names:
        raise UserError(f"{plant_file}: no tool has `model: {name or 'NAME'}`; add that to a tool")
    mistakes = []
    for each in names:
        try:
            for line in retraining.retrain(plant, each, model, by, most):
                print(f"{each}: {line}", flush=True)
        except UserError as mistake:
            mistakes.append(f"{plant_file}: model {each}: {mistake}")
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


def _check(bundle: "Bundle", origin: str, override: str | None) -> None:
    from edgelife_inference.models.model import Model

    if override is not None and not override.strip():
        raise UserError("--override needs a reason, which goes on the record")
    try:
        Model(bundle)
    except UserError as failure:
        raise UserError(f"{origin}: {failure}; train it again") from failure


def _judge(
    plant: "Plant | None", registry: "Registry", name: str, bundle: "Bundle", data: Path | None
) -> "Verdict":
    from edgelife.dataset import load_dataset
    from edgelife_training import gate, retraining

    active = gate.active_bundle(registry, name)
    if data:
        return gate.judge_bundle(bundle, active, load_dataset(data))
    if plant is None:
        return gate.Verdict(None, "there were no lives to judge it on")
    try:
        return gate.judge_bundle(bundle, active, retraining.lives_for(plant, name).dataset)
    except UserError as misfit:
        return gate.Verdict(None, f"the history cannot judge it: {misfit}")


def _promote(
    registry: "Registry",
    name: str,
    version: str,
    by: str,
    verdict: "Verdict",
    override: str | None,
    decisions: int,
) -> None:
    if override:
        registry.promote(name, version, by, override, override=True)
    elif verdict.passed:
        registry.promote(name, version, by, verdict.why, as_of=decisions)
    elif verdict.passed is None and not decisions:
        registry.promote(name, version, by, f"the first version; {verdict.why}", as_of=0)
    else:
        raise UserError(
            f"the gate stopped {name} version {version}: {verdict.why}. Promote it with --data "
            "and lives that are new to it, or on your own word with --override REASON"
        )
    print(f"{name} version {version} is now active")
