"""A real MQTT broker on loopback."""

import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

from deploy.kafka.local import free_ports
from tests.support.plants import until


@pytest.fixture
def mosquitto():
    """Given only a port, it listens on loopback alone and asks for no login."""
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if not program:
        pytest.skip("install the MQTT broker (apt install mosquitto)")
    (port,) = free_ports(1)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", str(port)], stderr=subprocess.DEVNULL) as broker:
        try:
            until(listens, "mosquitto")
            yield SimpleNamespace(port=port)
        finally:
            broker.kill()
