"""One lathe behind each protocol's server, on loopback, with TLS and a login.

Each can `show` a tool, a part count and tool 4's life counter, whose limit is 60 parts.
"""

import base64
import getpass
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.mtconnect_agent import mtconnect_agent
from tests.support.plants import until

PASSWORD = "correct horse"
NODE_MODULES = Path(__file__).parents[3] / "build/opcua/node_modules"


def certify(folder):
    for name in ("server", "client", "stranger"):
        command = (
            f"openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN={name} "
            f"-out {name}.pem -keyout {name}.key "
            f"-addext subjectAltName=IP:127.0.0.1,URI:urn:test:{name} "
            "-addext keyUsage=digitalSignature,nonRepudiation,keyEncipherment,dataEncipherment,"
            "keyCertSign -addext extendedKeyUsage=serverAuth,clientAuth"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def free_port():
    with closing(socket.socket()) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server(ExitStack):
    items = {}

    def __init__(self, folder):
        super().__init__()
        self.folder, self.shown = folder, {"tool": 4, "parts": 0, "used": 0}

    def control(self, password="${CONTROL_PASSWORD}", ca="server.pem"):
        files = {"ca": ca, "certificate": "client.pem", "key": "client.key"}
        return {
            "url": self.url,
            "poll": "50ms",
            "stale_after": "5s",
            "login": {"username": "ana", "password": password},
            "tls": {key: str(self.folder / name) for key, name in files.items()},
            "items": self.items,
        }

    def show(self, **values):
        self.shown |= values
        self._send(**self.shown)


class MTConnect(Server):
    """No one else's agent can be installed from a registry, so this is the tests' own."""

    def start(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "server.pem", self.folder / "server.key")
        self._agent = self.enter_context(mtconnect_agent(tls=tls))
        self._agent.login = f"Basic {base64.b64encode(f'ana:{PASSWORD}'.encode()).decode()}"
        self.url = self._agent.url
        self.show()

    def _send(self, tool, parts, used):
        with self._agent.lock:
            self._agent.put_asset("insert", 4, used, 60)
            self._agent.observe(tool=tool, parts=parts, execution="ACTIVE", changed="insert")

    def restart(self):
        self._agent.restart()

    def reachable(self, is_reachable):
        self._agent.raw = None if is_reachable else b"Bad gateway"

    def go_stale(self):
        self._agent.observe(tool="UNAVAILABLE")


class OpcUa(Server):
    def start(self):
        if not (shutil.which("node") and NODE_MODULES.is_dir()):
            pytest.skip("install node, and run: npm install --prefix build/opcua node-opcua")
        self._port = free_port()
        self.url = f"opc.tcp://127.0.0.1:{self._port}"
        self.callback(self._kill)
        self._launch()

    def restart(self):
        self._kill()
        self._launch()

    def reachable(self, is_reachable):
        """A stopped process is like a pulled cable: nothing is refused, and nothing answered."""
        self._is_stopped = not is_reachable
        self._node.send_signal(signal.SIGCONT if is_reachable else signal.SIGSTOP)
        self.order()

    def go_stale(self):
        self.order(bad="tool")

    def order(self, **order):
        print(json.dumps(order), file=self._node.stdin, flush=True)
        self._unanswered += 1
        while self._unanswered and not self._is_stopped:
            assert "done\n" in iter(self._node.stdout.readline, ""), "the server has ended"
            self._unanswered -= 1

    def _launch(self):
        self._unanswered, self._is_stopped = 0, False
        script = Path(__file__).with_name("opcua_server.js")
        self._node = subprocess.Popen(
            ["node", script, type(self).__name__.lower(), str(self._port), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"NODE_PATH": str(NODE_MODULES), "PASSWORD": PASSWORD},
        )
        self.show()

    def _kill(self):
        self._node.kill()
        self._node.communicate()


class Umati(OpcUa):
    items = {"tool": "nsu=urn:test:server;s=ToolInUse"}

    def _send(self, **values):
        self.order(set=values | {"state": "Running"})


class Sinumerik(OpcUa):
    def _send(self, tool, parts, used):
        values = {"tool": str(tool), "internal": 7 + tool, "edge": 1, "status": 1}
        self.order(set=values | {"parts": parts, "left": 60 - used})


class Ladder99(Server):
    """Mosquitto, with messages as the driver's source code makes them."""

    items = {
        "life_counter": {
            "item": "fanuc/lathe/macro/1#state.data.used",
            "per_tool": True,
            "counts": "up",
        },
        "life_limit": "fanuc/lathe/macro/1#state.data.limits",
    }

    def start(self):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            pytest.skip("install mosquitto")
        self._port, self._inside = free_port(), free_port()
        self.url = f"mqtts://127.0.0.1:{self._port}"
        users = self.folder / "users.txt"
        subprocess.run(["mosquitto_passwd", "-b", "-c", users, "ana", PASSWORD], check=True)
        (self.folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nlog_dest none\n"
            f"listener {self._port} 127.0.0.1\npassword_file {users}\n"
            f"certfile {self.folder}/server.pem\nkeyfile {self.folder}/server.key\n"
            f"listener {self._inside} 127.0.0.1\nallow_anonymous true\n"
        )
        self._broker, self._beating, done = None, True, threading.Event()
        self.reachable(True)
        self.callback(self.reachable, False)
        self.callback(done.set)
        threading.Thread(target=self._beat, args=(done,), daemon=True).start()

    def restart(self):
        self.reachable(False)
        self.reachable(True)

    def reachable(self, is_reachable):
        if self._broker:
            self._driver.loop_stop()
            self._broker.kill()
            self._broker.wait()
        self._broker = None
        if is_reachable:
            self._driver = Client(CallbackAPIVersion.VERSION2)
            self._broker = subprocess.Popen([self._program, "-c", self.folder / "mosquitto.conf"])
            until(self._connect, "the broker")
            self._driver.loop_start()
            self.publish("sweep", online=True)
            self.show()

    def go_stale(self):
        """The driver dies. The broker goes on offering what it last said."""
        self._beating = False

    def publish(self, topic, **data):
        self._driver.publish(f"fanuc/lathe/{topic}", json.dumps({"state": {"data": data}}), 0, True)

    def _send(self, tool, parts, used):
        self._beating = True
        self.publish("tool/1", tool=101 * tool, group=0)
        self.publish("state/1", execution="ACTIVE", override={"feed": 100})
        self.publish("production/1", pieces={"produced": parts})
        self.publish("macro/1", used=[0, 0, 0, used], limits=[0, 0, 0, 60])

    def _connect(self):
        with suppress(OSError):
            return self._driver.connect("127.0.0.1", self._inside) == 0

    def _beat(self, done):
        while not done.wait(0.2):
            if self._beating:
                self.publish("sweep", online=True)
