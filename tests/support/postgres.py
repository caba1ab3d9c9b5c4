"""A real PostgreSQL server on loopback, and a fresh database in it for each test."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

# PostgreSQL refuses to run as root.
_OWNER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "--no-sync", "--auth=trust", "--username=edgelife", "--encoding=UTF8")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--log=server.log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def new_database(self):
        """Its URL."""
        name = f"test_{secrets.token_hex(4)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "edgelife", name)
        return f"postgresql://edgelife@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments],
            env={"PGDATA": str(self._folder / "data"), "LC_ALL": "C"},
            cwd=self._folder,
            user=_OWNER,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        pytest.skip("install the PostgreSQL server (apt install postgresql)")
    pytest.importorskip("psycopg", reason='install the "postgres" extra')
    # Not under pytest's own folder, which only the user who runs the tests can enter.
    with tempfile.TemporaryDirectory(prefix="edgelife-postgres-") as folder:
        if _OWNER:
            shutil.chown(folder, _OWNER)
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def history_settings(request):
    """The `history` section of a plant file, for an empty database of each kind."""
    if request.param == "sqlite":
        return {}
    return {"url": request.getfixturevalue("postgres").new_database()}
