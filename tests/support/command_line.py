"""Runs the `edgelife` command as a user would."""

import subprocess
import sys

EDGELIFE = [sys.executable, "-m", "edgelife_cli"]


def edgelife(*arguments, expect=0, timeout=300, **options):
    done = subprocess.run(
        [*EDGELIFE, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
