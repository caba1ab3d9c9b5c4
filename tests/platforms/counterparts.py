"""Where counterparts.mk puts things, and how its programs are run."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
MADE = ROOT / "build/platforms"
WHEELS = MADE / "wheels"
FROM_WHEELS = ["--quiet", "--no-index", "--find-links", WHEELS]


def environment(**settings):
    """Without anything that would let a Python find the checkout."""
    return {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | settings


def output_of(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=env or environment(),
        **options,
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-20_000:]
    return done.stdout
