"""Plants in a temporary folder, run by real `edgelife` processes."""

import asyncio
import json
import re
import secrets
import subprocess
import time
import urllib.request

import pytest

from edgelife.host.link import link_to
from edgelife.host.ports import Parcel
from edgelife.plant import load_plant
from edgelife.registry import Registry
from edgelife_inference.models.announcing import announce_models
from tests.support.command_line import EDGELIFE


def until(condition, what, patience_s=90, every_s=0.1):
    """The condition's first true value."""
    deadline_s = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(every_s)
    return value


class Service:
    """One `edgelife run`, with its output in files."""

    def __init__(self, arguments, stem, env=None, program=EDGELIFE):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen([*program, *arguments], stdout=out, stderr=err, env=env)

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def logged(self, pattern):
        """Waits for a match in the log."""

        def look():
            alive = self.process.poll() is None
            found = re.search(pattern, self.log)
            assert found or alive, self.log
            return found

        return until(look, f"{pattern!r} in {self._err}")

    def get(self, path):
        address = self.logged(r"metrics are at (\S+)/metrics")[1]
        with urllib.request.urlopen(address + path, timeout=20) as response:
            return response.read().decode()

    def metric(self, name):
        """The sum of the samples whose line starts with `name`."""
        lines = self.get("/metrics").splitlines()
        return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(name))

    def wait(self, expect=0):
        assert self.process.wait(180) == expect, self.log
        assert "Traceback" not in self.log, self.log

    def stop(self):
        self.process.terminate()
        self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Shop:
    """A plant file and whatever has been started from it."""

    def __init__(self, folder, settings, brokers=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.file, self.services = folder, folder / "plant.yaml", []
        self.settings = {"name": f"t{secrets.token_hex(4)}", "board": {"port": 0}, **settings}
        if brokers:
            self.settings["kafka"] = {
                "brokers": brokers,
                "partitions": 2,
                **settings.get("kafka", {}),
            }
        self._announced = False
        self.save()

    def save(self):
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(self.settings, indent=1))
        draft.replace(self.file)
        self.plant = load_plant(self.file)

    def publish(self, name, bundle):
        registry = Registry(self.plant.models)
        version = registry.publish(name, bundle, "test")
        registry.promote(name, version, "test")
        return version

    def run(self, stages=None, *flags, env=None):
        chosen = ["--stages", stages] if stages else []
        arguments = ["run", str(self.file), *chosen, "--metrics-port", "0", *flags]
        stem = self.folder / f"{len(self.services)}-{stages or 'all'}"
        self.services.append(Service(arguments, stem, env))
        return self.services[-1]

    def send(self, records):
        """Puts records on `windows`. Number windows yourself, rising for each machine.

        Like a replay, it first tells each machine of its models.
        """
        if not self._announced:
            self._linked(lambda link: announce_models(self.plant, link.send))
            self._announced = True
        self._linked(lambda link: link.send(records))

    def post(self, topic, machine, payload):
        self._linked(lambda link: link.post([Parcel(topic, machine, payload)]))

    def statuses(self):
        return self._linked(lambda link: link.statuses())

    def records(self, topic):
        """What a Kafka topic holds, repeats included."""

        async def read(link):
            return [record async for record in link.records(topic)]

        return self._linked(read)

    def close(self):
        for service in self.services:
            service.kill()

    def _linked(self, action):
        async def act():
            async with link_to(self.plant) as link:
                return await action(link)

        return asyncio.run(act())


@pytest.fixture
def make_shop(tmp_path, request):
    """`make_shop(settings, on_kafka=False)`. Whatever it started ends with the test."""
    shops, failed_before = [], request.session.testsfailed

    def make(settings, on_kafka=False):
        brokers = request.getfixturevalue("kafka").brokers if on_kafka else None
        shops.append(Shop(tmp_path / f"shop{len(shops)}", settings, brokers))
        return shops[-1]

    yield make
    for shop in shops:
        shop.close()
        for service in shop.services[-8:] if request.session.testsfailed > failed_before else ():
            print(f"--- {service.process.args[3:]}\n{service.log[-3000:]}")


@pytest.fixture(params=[False, True], ids=["one_process", "kafka"])
def on_kafka(request):
    return request.param
