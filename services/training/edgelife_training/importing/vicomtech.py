"""Vicomtech's turning set: 13 tools, with 152 features for each second of cutting."""

import logging
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec

from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife_training.importing.table import import_table

log = logging.getLogger(__name__)

CREDIT = "Vicomtech, with Mondragon Unibertsitatea; CC BY-SA 4.0"
FILE = "Dataset_Machine_tool_wear.csv"
URL = f"https://raw.githubusercontent.com/Vicomtech/dataset-machine-tool-wear/fa79411/{FILE}"
SHA256 = "0199bc69cae5e74be3d668244f708da78450c669be641d254b5ca6aa712dda56"
_MOST_BYTES = 10_000_000


def import_vicomtech(source: Path) -> Dataset:
    """`source` is the table, or the folder that holds it."""
    path = source / FILE if source.is_dir() else source
    dataset = import_table(path, life="tool", wear=["Vb"], wear_unit="um")
    return replace(dataset, about=msgspec.structs.replace(dataset.about, credit=CREDIT))


def download_vicomtech(url: str = URL) -> Dataset:
    """Takes the table from `url`, but only if it is the published one to the byte."""
    log.info("downloading %s", url)
    content = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as response:
            for part in response.raise_for_status().iter_bytes():
                content += part
                if len(content) > _MOST_BYTES:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as fault:
        reason = str(fault).partition("\n")[0]
        raise UserError(f"cannot download {url} ({reason}); fetch it, and give its path") from None
    if sha256(content).hexdigest() != SHA256:
        raise UserError(
            f"{url} is not the published table: its SHA-256 differs; "
            "to import it anyway, fetch it and give its path"
        )
    with TemporaryDirectory() as folder:
        Path(folder, FILE).write_bytes(content)
        return import_vicomtech(Path(folder))
