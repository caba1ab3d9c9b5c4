"""Apache Kafka on this computer's loopback, from its Maven artifacts. It needs Java 17 and Maven.

Run as a script it serves 127.0.0.1:9092 until interrupted. The tests use it too.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

_POM = Path(__file__).with_name("pom.xml")
_CLUSTER_ID = "ZWRnZWxpZmUtbG9jYWwtMQ"
_START_S = 120


def missing_programs() -> list[str]:
    return [program for program in ("java", "mvn") if not shutil.which(program)]


def jars() -> Path:
    """Fetched once into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "edgelife"
    folder = cache / f"kafka-{sha256(_POM.read_bytes()).hexdigest()[:12]}"
    if not folder.is_dir():
        print("fetching Apache Kafka with Maven", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache))
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "-q", "-B", "-f", shutil.copy(_POM, draft), *goal], check=True)
        with suppress(OSError):  # another process got there first
            (draft / "jars").rename(folder)
        shutil.rmtree(draft)
    return folder


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Node:
    """One broker that is also a controller. It keeps its data across `kill` and `start`."""

    def __init__(self, folder: Path, port: int, settings: Mapping[str, object]) -> None:
        self.port, self.log = port, folder / "kafka.log"
        self._data, self._properties = folder / "data", folder / "server.properties"
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True, exist_ok=True)
        lines = [f"{key}={value}\n" for key, value in {"log.dirs": self._data, **settings}.items()]
        self._properties.write_text("".join(lines))

    def start(self, *format_options: str) -> None:
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-cp", f"{jars()}/*"]
        java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        with self.log.open("ab") as log:
            if not self._data.exists():
                storage = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, *format_options]
                subprocess.run([*java, *storage, "-c", self._properties], check=True, stdout=log)
            self.process = subprocess.Popen(
                [*java, "kafka.Kafka", self._properties], stdout=log, stderr=log
            )

    def wait_until_listening(self) -> None:
        deadline_s = time.monotonic() + _START_S
        while time.monotonic() < deadline_s and self.process and self.process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.1)
        raise RuntimeError(f"Kafka did not start:\n{self.log.read_text()[-3000:]}")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class Cluster:
    """Runs for the length of a `with` block. `settings` are added to each server.properties."""

    def __init__(
        self, folder: Path, ports: Sequence[int], settings: Mapping[str, object] | None = None
    ) -> None:
        self.brokers = ",".join(f"127.0.0.1:{port}" for port in ports)
        controls = free_ports(len(ports))
        common = {
            "process.roles": "broker,controller",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(
                f"{n}@127.0.0.1:{p}" for n, p in enumerate(controls)
            ),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 2,
            "offsets.topic.replication.factor": len(ports),
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": len(ports),
            "transaction.state.log.min.isr": max(1, len(ports) - 1),
            "log.cleaner.dedupe.buffer.size": 2**24,
        }
        self.nodes = []
        for number, (port, control) in enumerate(zip(ports, controls, strict=True)):
            listeners = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{control}"
            own = {"node.id": number, "listeners": listeners, **(settings or {})}
            self.nodes.append(Node(folder / str(number), port, common | own))

    def __enter__(self) -> "Cluster":
        with ExitStack() as on_failure:
            on_failure.push(self)
            for node in self.nodes:
                node.start()
            for node in self.nodes:
                node.wait_until_listening()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()


if __name__ == "__main__":
    if missing := missing_programs():
        sys.exit(f"a local Kafka needs Java 17 and Maven, but there is no {' or '.join(missing)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Cluster(Path("build/kafka").resolve(), [9092]) as cluster:
        print(f"Kafka is at {cluster.brokers}, with its data in build/kafka; Ctrl-C stops it")
        assert cluster.nodes[0].process
        cluster.nodes[0].process.wait()
