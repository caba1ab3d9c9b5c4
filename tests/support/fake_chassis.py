"""A cDAQ-9178 behind NI's gRPC device server, for the real `nidaqmx.Task` to talk to.

It keeps the rules of NI's documentation, stated here apart from the code under test. A sample's
value is its index since the task started, modulo `WRAP`, plus an eighth for each row.
"""

# ruff: noqa: N802  (gRPC fixes the names of the methods)
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc
import numpy as np
from nidaqmx._stubs import nidaqmx_pb2 as pb
from nidaqmx._stubs import nidaqmx_pb2_grpc
from nidaqmx.constants import AcquisitionType, BusType, TaskMode

from edgelife import clock

WRAP = 1009


@dataclass(frozen=True)
class Module:
    inputs: int
    peak: float
    timebase_hz: float | None
    """Only delta-sigma modules have one."""
    kinds: tuple[str, ...] = ("voltage",)


MODULES = {
    "cDAQ1Mod1": Module(4, 10.52, 12.8e6),
    "cDAQ1Mod2": Module(4, 5.1, 13.1072e6, ("voltage", "iepe")),
    "cDAQ1Mod3": Module(4, 5.1, 13.1072e6, ("voltage", "iepe")),
    "cDAQ1Mod4": Module(4, 997.5, 12.8e6),
    "cDAQ1Mod5": Module(3, 425, 12.8e6),
    "cDAQ1Mod6": Module(4, 14.1, 12.8e6, ("current",)),
    "cDAQ1Mod7": Module(4, 10.6, None),
}


@dataclass
class Task:
    ports: list[str] = field(default_factory=list)
    asked_hz: float = 1000
    continuous: bool = False
    buffer: int = 100_000
    waits_for: str = ""
    committed: bool = False
    armed: bool = False
    started_ns: int | None = None
    read: int = 0

    @property
    def modules(self):
        return {port.partition("/")[0] for port in self.ports}

    @property
    def timebase_hz(self):
        return max(MODULES[name].timebase_hz or 0 for name in self.modules)

    @property
    def rate_hz(self):
        if not self.timebase_hz:
            return 80e6 / math.floor(80e6 / self.asked_hz)
        fastest_hz = self.timebase_hz / 256
        return fastest_hz / min(31, max(1, math.floor(fastest_hz / self.asked_hz)))


class Chassis(nidaqmx_pb2_grpc.NiDAQmxServicer):
    def __init__(self):
        self.address = ""
        self.tasks = {}
        self.starts_ns = []
        """When each leading task started."""
        self.read_errors = []
        """The next reads fail with these codes, after consuming a few samples."""
        self.unplugged = False
        self.reserved_by = None
        """Of a chassis on the network: "nobody", "this computer" or "another". None is USB."""
        self.hang = None
        """An event. A read waits for it, as if the network had gone."""
        self.wave = lambda row, index: index % WRAP + row / 8
        self._lock = threading.Lock()

    def GetSystemInfoAttributeUInt32(self, request, context):
        return pb.GetSystemInfoAttributeUInt32Response(value=25)

    def GetDeviceAttributeString(self, request, context):
        if request.device_name not in MODULES:
            _fail(context, -200220, "Device identifier is invalid.")
        return pb.GetDeviceAttributeStringResponse(value="cDAQ1")

    def GetDeviceAttributeInt32(self, request, context):
        on_network = self.reserved_by and request.device_name == "cDAQ1"
        bus = BusType.TCPIP if on_network else BusType.USB
        return pb.GetDeviceAttributeInt32Response(value_raw=bus.value)

    def ReserveNetworkDevice(self, request, context):
        if self.reserved_by == "another" and not request.override_reservation:
            _fail(context, -201420, "The device is reserved by another host.")
        self.reserved_by = "this computer"
        return pb.ReserveNetworkDeviceResponse()

    def CreateTask(self, request, context):
        new = request.session_name not in self.tasks
        self.tasks.setdefault(request.session_name, Task())
        session = {"name": request.session_name}
        return pb.CreateTaskResponse(task=session, new_session_initialized=new)

    def ClearTask(self, request, context):
        self.tasks.pop(request.task.name, None)
        if self.unplugged and not self.tasks:
            _fail(context, -88709, "The device was removed.")
        return pb.ClearTaskResponse()

    def GetTaskAttributeString(self, request, context):
        return pb.GetTaskAttributeStringResponse(value=request.task.name)

    def CreateAIVoltageChan(self, request, context):
        self._add(request, context, "voltage", _peak(request))
        return pb.CreateAIVoltageChanResponse()

    def CreateAICurrentChan(self, request, context):
        self._add(request, context, "current", _peak(request))
        return pb.CreateAICurrentChanResponse()

    def CreateAIAccelChan(self, request, context):
        self._add(request, context, "iepe", _peak(request) * request.sensitivity / 1000)
        return pb.CreateAIAccelChanResponse()

    def CreateAIForceIEPEChan(self, request, context):
        self._add(request, context, "iepe", _peak(request) * request.sensitivity / 1000)
        return pb.CreateAIForceIEPEChanResponse()

    def CreateAIMicrophoneChan(self, request, context):
        peak_pa = 20e-6 * 10 ** (request.max_snd_press_level / 20)
        self._add(request, context, "iepe", peak_pa * request.mic_sensitivity / 1000)
        return pb.CreateAIMicrophoneChanResponse()

    def _add(self, request, context, kind, peak):
        name, _, number = request.physical_channel.partition("/ai")
        if self.unplugged:
            _fail(context, -201003, "The device cannot be accessed.")
        if self.reserved_by not in (None, "this computer"):
            _fail(context, -201252, "The network device is not reserved for this host.")
        if name not in MODULES:
            _fail(context, -200220, f"Device identifier is invalid.\nDevice Specified: {name}")
        module = MODULES[name]
        if int(number) >= module.inputs:
            _fail(context, -200170, "No such physical channel.")
        if kind not in module.kinds or peak > module.peak:
            _fail(context, -200077, "The value is not supported.")
        if kind == "iepe" and request.current_excit_val != 0.002:
            _fail(context, -200077, "This module excites with 2 mA.")
        self._task(request).ports.append(request.physical_channel)

    def CfgSampClkTiming(self, request, context):
        task = self._task(request)
        task.asked_hz = request.rate
        task.continuous = request.sample_mode_raw == AcquisitionType.CONTINUOUS.value
        return pb.CfgSampClkTimingResponse()

    def GetTimingAttributeDouble(self, request, context):
        return pb.GetTimingAttributeDoubleResponse(value=self._task(request).rate_hz)

    def SetBufferAttributeUInt32(self, request, context):
        self._task(request).buffer = request.value
        return pb.SetBufferAttributeUInt32Response()

    def GetTrigAttributeString(self, request, context):
        if not self._task(request).committed:
            _fail(context, -200983, "A task has a timing engine only once it is reserved.")
        return pb.GetTrigAttributeStringResponse(value=request.task.name)

    def CfgDigEdgeStartTrig(self, request, context):
        self._task(request).waits_for = request.trigger_source
        return pb.CfgDigEdgeStartTrigResponse()

    def TaskControl(self, request, context):
        assert request.action_raw == TaskMode.TASK_COMMIT.value
        task = self._task(request)
        with self._lock:
            others = [other for other in self.tasks.values() if other.committed]
            clocked = [each for each in (task, *others) if each.timebase_hz]
            shared = any(task.modules & other.modules for other in others)
            if shared or len(others) >= 3 or len(clocked) > 2:
                _fail(context, -50103, "The specified resource is reserved.")
            task.committed = True
        return pb.TaskControlResponse()

    def StartTask(self, request, context):
        task = self._task(request)
        task.armed = True
        if not task.waits_for:
            task.started_ns = clock.now_ns()
            self.starts_ns.append(task.started_ns)
            for other in self.tasks.values():
                if other.armed and other.waits_for == request.task.name:
                    other.started_ns = task.started_ns
        return pb.StartTaskResponse()

    def ReadAnalogF64(self, request, context):
        task, count = self._task(request), request.num_samps_per_chan
        if self.hang:
            self.hang.wait(60)
        if self.unplugged:
            _fail(context, -88709, "The device was removed.", read=0)
        if self.read_errors:
            task.read += 7
            _fail(context, self.read_errors.pop(0), "Injected.", read=7)
        if task.started_ns is None or not task.continuous:
            _fail(context, -200284, "The samples have not been acquired.", read=0)
        backlog = (clock.now_ns() - task.started_ns) / 1e9 * task.rate_hz - task.read
        if backlog > task.buffer:
            _fail(context, -200279, "The application is not keeping up.", read=0)
        time.sleep(max(0, (count - backlog) / task.rate_hz))
        index = np.arange(task.read, task.read + count)
        task.read += count
        values = np.concatenate([self.wave(row, index) for row in range(len(task.ports))])
        return pb.ReadAnalogF64Response(read_array=values.tolist(), samps_per_chan_read=count)

    def _task(self, request):
        return self.tasks[request.task.name]


def _peak(request):
    return max(abs(request.min_val), abs(request.max_val))


def _fail(context, code, message, read=None):
    counts = [] if read is None else [("ni-samps-per-chan-read", str(read))]
    context.set_trailing_metadata([("ni-error", str(code)), *counts])
    context.abort(grpc.StatusCode.UNKNOWN, message)


@contextmanager
def fake_chassis():
    chassis = Chassis()
    server = grpc.server(ThreadPoolExecutor(4))
    nidaqmx_pb2_grpc.add_NiDAQmxServicer_to_server(chassis, server)
    chassis.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield chassis
    finally:
        server.stop(0).wait()
