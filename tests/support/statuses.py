"""Statuses made by hand, and a board that is served from them."""

import asyncio
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import httpx

from deploy.kafka.local import free_ports
from edgelife import messages as m
from edgelife.errors import OutageError
from edgelife.plant import Plant
from edgelife_fleet.server import serve
from edgelife_fleet.view import PlantView


def plant_of(*machines, tools=("T1", "T4"), **settings):
    machine = {
        "source": {"kind": "simulator"},
        "tools": {tool: {"limit": "250um"} for tool in tools},
    }
    return Plant.model_validate({"machines": dict.fromkeys(machines, machine)} | settings)


def estimate(machine, tool, left_s=600.0, age_s=300.0, time_ns=0, **fields):
    edge = m.Edge(f"{tool}-edge", tool, 0.0, time.time_ns())
    left = None if left_s is None else m.Interval(left_s, 0.7 * left_s, 1.4 * left_s)
    known = {"condition": "good", "due_in_s": left.low, "used": 0.3} if left else {}
    method = "model" if left else "none"
    fields = known | {"limit_um": 250.0} | fields
    return m.Estimate(machine, 1, time_ns, edge, age_s, method, left, **fields)


def alarm(kind, tool="", state="unacknowledged", message="Change at the next stop."):
    return m.Alarm(f"{tool}:{kind}", kind, tool, state, message, time.time_ns())


def status(machine, *estimates, alarms=(), receipts=(), seq=None, time_ns=None):
    now_ns = time.time_ns()
    tool = estimates[0].edge.tool if estimates else ""
    return m.Status(
        machine,
        seq or now_ns // 1000,
        time_ns or now_ns,
        "cutting",
        tool,
        estimates,
        tuple(alarms),
        tuple(receipts),
    )


def certificate_in(folder):
    """The board's settings for HTTPS on loopback, with a certificate that signs itself."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=board"
    names = "-out pem -keyout key -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} {names}".split(), cwd=folder, check=True, capture_output=True)
    return {"certificate": folder / "pem", "key": folder / "key"}


class AbsentArchive:
    def __getattr__(self, name):
        def query(*arguments):
            raise OutageError("the database is away")

        return query


@dataclass
class ServedBoard:
    """Stands where the chain would: it keeps each command, and answers it with `refusal`."""

    view: PlantView
    url: str
    loop: asyncio.AbstractEventLoop
    commands: list = field(default_factory=list)
    refusal: str | None = ""
    """None gives no answer at all."""
    log_is_away: bool = False

    def update(self, *statuses):
        async def update():
            for each in statuses:
                self.view.update(each)

        asyncio.run_coroutine_threadsafe(update(), self.loop).result()

    async def send(self, commands):
        if self.log_is_away:
            raise OutageError("no broker")
        for command in commands:
            self._take(command)

    def _take(self, command):
        self.commands.append(command)
        if self.refusal is not None:
            machine = self.view.machine(command.machine)
            receipts = [m.Receipt(command.id, self.refusal, command.time_ns)]
            answer = status(machine.name, *machine.edges, alarms=machine.alarms, receipts=receipts)
            self.loop.call_later(0.01, self.view.update, answer)


@contextmanager
def served(plant, archive=None):
    (port,) = free_ports(1)
    plant = plant.model_copy(update={"board": plant.board.model_copy(update={"port": port})})
    loop = asyncio.new_event_loop()
    scheme = "https" if plant.board.certificate else "http"
    board = ServedBoard(PlantView(plant), f"{scheme}://127.0.0.1:{port}", loop)
    serving = loop.create_task(serve(plant, board.view, board.send, archive or AbsentArchive()))

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(serving)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        _wait_for(board.url, thread)
        yield board
    finally:
        loop.call_soon_threadsafe(serving.cancel)
        thread.join()
        loop.close()


def _wait_for(url, thread):
    for _ in range(1200):
        assert thread.is_alive(), "the board did not start"
        with suppress(httpx.TransportError):
            httpx.get(url, timeout=60, trust_env=False, verify=False)
            return
        time.sleep(0.05)
