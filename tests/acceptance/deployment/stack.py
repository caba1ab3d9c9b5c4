"""docker-compose.yml without a Docker engine: each container is a process with a folder for a root.

Commands, variables and mounted files are the file's own, but for addresses and absolute paths.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deploy.kafka.local import Node, free_ports
from edgelife_cli.extras import EXTRA_WITH
from tests.support.plants import until

ROOT = Path(__file__).parents[3]
SECRETS = {
    "EDGELIFE_DATABASE_PASSWORD": "a-database-password",
    "EDGELIFE_OPERATOR_TOKEN": "a-token-of-sixteen-or-more",
    "GRAFANA_ADMIN_PASSWORD": "a-grafana-password",
}
_ABSOLUTE_PATH = r"(?<![\w./:])/(?:etc|var|srv|prometheus)\b"


def compose_config(secrets):
    """The finished `docker compose config`, which reads no .env of the checkout's."""
    for client in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(client[0]) and not _output([*client, "version"]).returncode:
            others = {name: value for name, value in os.environ.items() if name not in SECRETS}
            command = [*client, "--env-file", os.devnull, "config", "--format", "json"]
            return _output(command, cwd=ROOT, env=others | secrets)
    return pytest.skip("install Docker Compose 2 or later; it needs no engine")


def _output(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


class Container:
    def __init__(self, stack, name, folder):
        self.settings, self.root, self.process = stack.services[name], folder / "root", None
        self._log, self._stack = folder / "log", stack
        own_ports = (8400, 9090, 9093, 9410)
        self.ports = dict(zip(own_ports, free_ports(len(own_ports)), strict=True))
        self.ports[9092] = stack.broker_port
        for volume in self.settings["volumes"]:
            self._mount(volume)

    def local(self, text):
        text = text.replace("$$", "$").replace("0.0.0.0", "127.0.0.1")
        text = text.replace("kafka:9092", "127.0.0.1:9092")
        text = re.sub(r"\b\d{4}\b", lambda n: str(self.ports.get(int(n[0]), n[0])), text)
        text = text.replace("postgresql://edgelife@postgres:5432/edgelife", self._stack.database)
        return re.sub(_ABSOLUTE_PATH, lambda path: f"{self.root}{path[0]}", text)

    def start(self, *entrypoint):
        command = [*entrypoint, *map(self.local, self.settings["command"])]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.root, env=self._environment()
            )
        return self

    def is_healthy(self):
        assert self.process.poll() is None, self.log
        _, *command = map(self.local, self.settings["healthcheck"]["test"])
        return _output(command, env=self._environment()).returncode == 0

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def unmounted_files(self):
        """A read-only container could not have written these. Mounts are links, not followed."""
        return [Path(folder, name) for folder, _, names in os.walk(self.root) for name in names]

    def _environment(self):
        own = {k: self.local(v) for k, v in self.settings.get("environment", {}).items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return {"PATH": path, "PYTHONPATH": str(self._stack.absent_modules), **own}

    def _mount(self, volume):
        target = self.root / volume["target"].lstrip("/")
        if volume["type"] == "bind":
            source = shutil.copytree(volume["source"], self.root.with_name(target.name))
            for file in source.glob("*.y*ml"):
                file.write_text(self.local(file.read_text()))
        else:
            source = self._stack.folder / "volumes" / volume["source"]
            source.mkdir(parents=True, exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(source)


class Stack:
    def __init__(self, services, folder, database):
        self.services, self.folder, self.database = services, folder, database
        self.containers = {}
        (self.broker_port,) = free_ports(1)
        self.absent_modules = _hide_what_the_image_lacks(folder / "absent")

    def create(self, name, replica=""):
        self.containers[name + replica] = Container(self, name, self.folder / (name + replica))
        return self.containers[name + replica]

    def start_broker(self):
        """The image turns each KAFKA_ variable into a line of server.properties."""
        container = self.create("kafka")
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): container.local(value)
            for name, value in container.settings["environment"].items()
            if not name.endswith("_OPTS")
        }
        node = Node(self.folder / "kafka", self.broker_port, properties)
        node.start()
        container.process = node.process
        until(container.is_healthy, "the broker", every_s=0.5)

    def close(self):
        for name, container in self.containers.items():
            if container.process:
                container.process.kill()
                container.process.wait()
            print(f"--- {name}\n{container.log[-2000:]}")


def _hide_what_the_image_lacks(folder):
    """Stand-ins that fail to import, for every module of an extra that the image leaves out."""
    installed = re.search(r'"\.\[(.+)\]"', (ROOT / "deploy/Dockerfile").read_text())[1].split(",")
    folder.mkdir()
    for module, extra in EXTRA_WITH.items():
        if extra not in installed:
            (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError(name={module!r})")
    return folder
