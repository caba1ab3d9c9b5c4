"""The entry point. Command modules import their services lazily, so `--help` is instant."""

import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

from edgelife.errors import OutageError, UserError

COMMAND_MODULES: list[str] = [
    "check",
    "record",
    "demo",
    "run",
    "replay",
    "shop",
    "dead_letters",
    "moving",
    "history",
    "importing",
    "recordings",
    "training",
    "models",
]

EXTRA_WITH = {
    "faust": "fleet",
    "grpc": "ni",
    "nidaqmx": "ni",
    "psycopg": "postgres",
    "s3fs": "s3",
    **dict.fromkeys(["matplotlib", "joblib", "onnx", "sklearn", "torch"], "train"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in COMMAND_MODULES:
    app.add_typer(import_module(f"edgelife_cli.{module}").app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("edgelife"))
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the release and exit.")


@app.callback()
def _start(_: Annotated[bool, _VERSION] = False) -> None:
    """How much life each cutting edge has left, and when to change it."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # the hosts report outages, once
    for package in ("", "_daq", "_inference", "_fleet", "_history", "_training", "_cli"):
        logging.getLogger(f"edgelife{package}").setLevel(logging.INFO)


def main() -> None:
    # Redirected, output takes the locale's encoding, which may lack µ or a channel's name.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="edgelife")
    except UserError as mistake:
        _refuse(str(mistake))
    except OutageError as outage:
        print(f"edgelife: {outage}", file=sys.stderr)
        sys.exit(1)
    except ModuleNotFoundError as missing:
        extra = EXTRA_WITH.get((missing.name or "").partition(".")[0])
        if extra is None:
            raise
        _refuse(f'this needs the "{extra}" extra; in the checkout, run: pip install ".[{extra}]"')


def _refuse(message: str) -> None:
    print(f"edgelife: {message}", file=sys.stderr)
    sys.exit(2)
