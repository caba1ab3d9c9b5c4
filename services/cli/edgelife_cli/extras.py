"""Says which extra to install when an optional package is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgelife.errors import UserError

EXTRA_WITH = {
    "apprise": "notify",
    "asyncua": "opcua",
    "faust": "fleet",
    "grpc": "ni",
    "nidaqmx": "ni",
    "paho": "mqtt",
    "psycopg": "postgres",
    "s3fs": "s3",
    **dict.fromkeys(["matplotlib", "joblib", "onnxscript", "sklearn", "torch"], "train"),
}


@contextmanager
def naming_missing_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        extra = EXTRA_WITH.get((missing.name or "").partition(".")[0])
        if extra is None:
            raise
        raise UserError(
            f'this needs the "{extra}" extra; in the checkout, run: pip install ".[{extra}]"'
        ) from missing
