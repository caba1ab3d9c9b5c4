"""A plain install, from a wheel and from git, in a fresh venv outside the checkout."""

import signal
import sys

import httpx
import pytest

from edgelife.plant import load_plant
from edgelife_cli.demo import SHOP
from tests.platforms.counterparts import FROM_WHEELS, ROOT, environment, output_of
from tests.support.plants import Service, until

BOARD = "edgelife_fleet/board/"
MOST_MB = 800


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    output_of(sys.executable, "-m", "venv", folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, venv, wheel):
    """The folder of packages. git installs what is committed."""
    source = wheel if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    pins = ["--constraint", ROOT / "constraints.txt"]
    output_of(venv / "bin/pip", "install", *FROM_WHEELS, "--no-compile", *pins, source, cwd=venv)
    yield next(venv.glob("lib/*/site-packages"))
    output_of(venv / "bin/pip", "uninstall", "--yes", "edgelife")


def packaged_files():
    """Every file that git keeps in a package, by its path once installed."""
    kept = output_of("git", "ls-files", "services", "shared", cwd=ROOT).splitlines()
    return {path[path.index("edgelife") :]: ROOT / path for path in kept}


def test_every_file_is_installed_and_the_whole_stays_small(installed):
    assert [name for name in packaged_files() if not (installed / name).is_file()] == []
    files = [path for path in installed.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    size_mb = sum(path.stat().st_size for path in files) / 1e6
    print(f"a plain install is {size_mb:.0f} MB without bytecode")
    assert size_mb < MOST_MB


def test_the_demo_serves_the_whole_board_and_both_models(installed, venv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = Service(["demo"], tmp_path / "demo", environment(), [venv / "bin/edgelife"])
    try:
        address = demo.logged(r"the board is at (\S+)")[1]
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as board:
            assets = {name: path for name, path in packaged_files().items() if BOARD in name}
            assert any("/vendor/" in name for name in assets)
            for name, path in assets.items():
                assert board.get(name.removeprefix(BOARD)).content == path.read_bytes(), name

            def every_machine_is_estimated():
                edges = board.get("api/edges").json()["rows"]
                modelled = {
                    each["machine"] for each in edges if each["estimate"]["method"] == "model"
                }
                shown = {each["machine"] for each in edges}
                return modelled >= {"lab-lathe", "lab-mill"} and shown == machines

            machines = set(load_plant(SHOP / "plant.yaml").machines)
            until(every_machine_is_estimated, "the demo's estimates", 300, every_s=2)
        demo.process.send_signal(signal.SIGINT)
        demo.wait()
    finally:
        demo.kill()
