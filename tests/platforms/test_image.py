"""deploy/Dockerfile, built by buildah on a stand-in for its base, and run as its own user."""

import os
import re
import signal
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from edgelife_cli.demo import SHOP
from edgelife_cli.extras import EXTRA_WITH
from edgelife_cli.services import SERVICES
from tests.acceptance.deployment.stack import SECRETS
from tests.platforms.counterparts import MADE, ROOT, environment, output_of
from tests.support.plants import Service, until

DOCKERFILE = ROOT / "deploy/Dockerfile"
IMAGE = MADE / "image"
BUILDAH = ["buildah", "--storage-driver=vfs", f"--root={IMAGE}/store", f"--runroot={IMAGE}/run"]
VOLUMES = ("var/lib/edgelife/state", "var/lib/edgelife/models", "var/cache/edgelife", "tmp")
yaml = YAML(typ="safe")


class Container:
    def __init__(self):
        self._name = output_of(*BUILDAH, "from", "--pull-never", "localhost/edgelife").strip()
        self.root = Path(output_of(*BUILDAH, "mount", self._name).strip())

    def command(self, *options):
        """Put the program after it."""
        return [*BUILDAH, "run", "--isolation", "chroot", *options, self._name, "--"]

    def close(self):
        output_of(*BUILDAH, "rm", self._name)

    def files_outside_volumes(self):
        files = output_of("find", "-type", "f", "-printf", r"%P %T@\n", cwd=self.root).splitlines()
        return {file for file in files if not file.startswith(VOLUMES)}


@pytest.fixture(scope="module")
def container():
    with closing(Container()) as container:
        yield container


def test_it_runs_as_its_own_user_and_each_of_its_extras_loads(container):
    assert output_of(*container.command(), "id", "-un") == "edgelife\n"
    extras = re.search(r'"\.\[(.+)\]"', DOCKERFILE.read_text())[1].split(",")
    modules = [module for module, extra in EXTRA_WITH.items() if extra in extras]
    assert len(modules) == len(extras)
    output_of(*container.command(), "python", "-c", f"import {', '.join(modules)}")


def test_it_runs_the_shop_of_the_compose_file(container, kafka, postgres, tmp_path):
    plant = yaml.load(ROOT / "deploy/plants/shop.yaml")
    plant["kafka"]["brokers"], plant["history"]["url"] = kafka.brokers, postgres.new_database()
    for server in ("metrics", "board"):
        plant[server] |= {"host": "127.0.0.1", "port": 0}
    (plants := tmp_path / "plants").mkdir()
    yaml.dump(plant, plants / "shop.yaml")
    mounts = [f"--volume={plants}:/etc/edgelife:ro", f"--volume={SHOP}:/srv/bundles:ro"]
    inside = container.command(*mounts, *(f"--env={k}={v}" for k, v in SECRETS.items()))
    publish = yaml.load(ROOT / "docker-compose.yml")["services"]["models"]["command"]
    before = container.files_outside_volumes()

    output_of(*inside, *(word.replace("$$", "$") for word in publish))
    # Told to stop, buildah kills what it runs. Docker would pass SIGTERM on, as is done here.
    run = 'echo "process $$" >&2; exec edgelife run /etc/edgelife/shop.yaml'
    chain = Service([run], tmp_path / "chain", environment(), [*inside, "sh", "-c"])
    try:
        for service in SERVICES:
            chain.logged(f"{service} is ready")
        token = {"Authorization": f"Bearer {SECRETS['EDGELIFE_OPERATOR_TOKEN']}"}
        address = chain.logged(r"the board is at (\S+)")[1]
        with httpx.Client(base_url=address, headers=token, trust_env=False, timeout=60) as board:

            def modelled():
                edges = board.get("api/edges").json()["rows"]
                return {each["machine"] for each in edges if each["estimate"]["method"] == "model"}

            until(lambda: modelled() == {"lathe-1", "mill-1"}, "both models", 300, every_s=2)
            until(
                lambda: board.get("api/events?machine=lathe-2").raise_for_status().json(),
                "a stored event",
                300,
                every_s=2,
            )
        os.kill(int(chain.logged(r"process (\d+)")[1]), signal.SIGTERM)
        chain.wait()
    finally:
        chain.process.terminate()
        print(chain.log[-5000:])
    assert container.files_outside_volumes() == before
    assert (container.root / "var/lib/edgelife/state/spool.db").stat().st_uid == 10001
