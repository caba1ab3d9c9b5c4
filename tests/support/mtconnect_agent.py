"""An MTConnect agent on loopback, with a ring buffer that a test fills."""

import threading
from collections import defaultdict, deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

INSTANT = "2024-05-01T06:00:00Z"

LATHE = b"""<MTConnectDevices xmlns="urn:mtconnect.org:MTConnectDevices:2.4"><Devices>
<Device id="d" name="Lathe" uuid="lathe-1"><Components>
  <Linear id="z"><DataItems>
    <DataItem id="zload" type="LOAD" category="SAMPLE"/>
  </DataItems></Linear>
  <Rotary id="c"><DataItems>
    <DataItem id="asked" type="ROTARY_VELOCITY" subType="PROGRAMMED" category="SAMPLE"/>
    <DataItem id="rpm" type="ROTARY_VELOCITY" subType="ACTUAL" category="SAMPLE"/>
    <DataItem id="overload" type="LOAD" category="CONDITION"/>
    <DataItem id="load" type="LOAD" category="SAMPLE"/>
  </DataItems></Rotary>
  <Path id="p"><DataItems>
    <DataItem id="tool" type="TOOL_NUMBER" category="EVENT"/>
    <DataItem id="asset" type="TOOL_ASSET_ID" category="EVENT"/>
    <DataItem id="execution" type="EXECUTION" category="EVENT"/>
    <DataItem id="program" type="PROGRAM" category="EVENT"/>
    <DataItem id="parts" type="PART_COUNT" category="EVENT"/>
    <DataItem id="feed" type="PATH_FEEDRATE" category="SAMPLE" units="MILLIMETER/SECOND"/>
    <DataItem id="indexed" type="VARIABLE" category="EVENT"/>
    <DataItem id="changed" type="ASSET_CHANGED" category="EVENT"/>
  </DataItems></Path>
</Components></Device></Devices></MTConnectDevices>"""


class Agent:
    """With `schemas`, the folder of the standard's XSD files, every answer is validated."""

    def __init__(self, devices, buffer_size, version, schemas):
        self.url = ""
        self.raw = None
        """Bytes to send in place of every answer."""
        self.login = None
        """The Authorization header that every request must have."""
        self.assets = {}
        self.invalid = []
        self.validated = 0
        self._devices, self._buffer_size, self._version = devices, buffer_size, version
        self._device = fromstring(devices).find(".//{*}Device")
        self._items = {
            item.get("name", item.get("id")): (component, item)
            for component in self._device.iter()
            for item in component.findall("{*}DataItems/{*}DataItem")
        }
        self._schemas = {kind: _schema(schemas, kind, version) for kind in ("Streams", "Error")}
        self.lock = threading.Condition()
        """Hold it to make several changes between two requests."""
        self._instance, self._latest = 0, {}
        self.restart()

    def restart(self):
        """The adapter sends all its values again, and they are numbered from 1."""
        with self.lock:
            values = {name: value for name, (_, _, value, _) in self._latest.items()}
            self._instance += 1
            self._buffer, self._latest = deque(maxlen=self._buffer_size), {}
            self._next, self._asked_from = 1, 0
            self.observe(**values)

    def observe(self, instant=INSTANT, **values):
        with self.lock:
            for name, value in values.items():
                self._latest[name] = self._next, name, str(value), instant
                self._buffer.append(self._latest[name])
                self._next += 1

    def put_asset(self, asset_id, tool, used, limit):
        life = f'<ToolLife type="PART_COUNT" countDirection="UP" limit="{limit}">{used}</ToolLife>'
        self.assets[asset_id] = (
            f'<CuttingTool assetId="{asset_id}"><CuttingToolLifeCycle>{life}'
            f"<ProgramToolNumber>{tool}</ProgramToolNumber></CuttingToolLifeCycle></CuttingTool>"
        )

    def wait_until_read(self):
        """Until a client asks for what follows the last observation."""
        with self.lock:
            assert self.lock.wait_for(lambda: self._asked_from == self._next, timeout=60)

    def answer(self, path):
        parts = urlsplit(path)
        request, query = parts.path.rpartition("/")[2], parse_qs(parts.query)
        with self.lock:
            if self.raw is not None:
                return 200, self.raw
            if request == "probe":
                return 200, self._devices
            if request == "assets":
                assets = "".join(self.assets.values())
                return 200, f"<MTConnectAssets><Assets>{assets}</Assets></MTConnectAssets>".encode()
            if request == "current":
                self._followed = self._instance
                return 200, self._streams(self._latest.values(), self._next)
            start, count = int(query["from"][0]), int(query["count"][0])
            if not self._first <= start <= self._next or count > self._buffer_size:
                return 404 if self._version > "2" else 200, self._out_of_range()
            if self._followed == self._instance:
                self._asked_from = start
                self.lock.notify_all()
            rows = list(self._buffer)[start - self._first :][:count]
            return 200, self._streams(rows, start + len(rows))

    @property
    def _first(self):
        return self._next - len(self._buffer)

    def _streams(self, rows, next_sequence):
        root = self._document(
            "Streams",
            firstSequence=str(self._first),
            lastSequence=str(self._next - 1),
            nextSequence=str(next_sequence),
            **({"deviceModelChangeTime": INSTANT} if self._version > "2" else {}),
        )
        names = {key: self._device.get(key) for key in ("name", "uuid")}
        device = SubElement(SubElement(root, "Streams"), "DeviceStream", names)
        grouped = defaultdict(lambda: {"SAMPLE": [], "EVENT": []})
        for sequence, name, value, instant in rows:
            component, item = self._items[name]
            tag = item.get("type").title().replace("_", "")
            element = Element(tag, dataItemId=item.get("id"), sequence=str(sequence))
            element.set("timestamp", instant)
            element.text = value
            grouped[component][item.get("category")].append(element)
        for component, categories in grouped.items():
            kind = component.tag.rpartition("}")[2]
            stream = SubElement(device, "ComponentStream", component=kind)
            stream.set("componentId", component.get("id"))
            for category, elements in categories.items():
                if elements:
                    SubElement(stream, f"{category.title()}s").extend(elements)
        return self._checked("Streams", root)

    def _out_of_range(self):
        root = self._document("Error")
        SubElement(SubElement(root, "Errors"), "Error", errorCode="OUT_OF_RANGE").text = "Too old"
        return self._checked("Error", root)

    def _document(self, kind, **header):
        root = Element(
            f"MTConnect{kind}", xmlns=f"urn:mtconnect.org:MTConnect{kind}:{self._version}"
        )
        header |= {"creationTime": INSTANT, "sender": "test", "version": self._version}
        header |= {"instanceId": str(self._instance), "bufferSize": str(self._buffer_size)}
        SubElement(root, "Header", header)
        return root

    def _checked(self, kind, root):
        document = tostring(root)
        if schema := self._schemas[kind]:
            from lxml import etree

            self.validated += 1
            if not schema.validate(etree.fromstring(document)):
                self.invalid.append(str(schema.error_log.last_error))
        return document


def _schema(folder, kind, version):
    if folder is None:
        return None
    from lxml import etree

    return etree.XMLSchema(etree.parse(folder / f"MTConnect{kind}_{version}_1.0.xsd"))


@contextmanager
def mtconnect_agent(devices=LATHE, buffer_size=333, version="2.4", schemas=None, tls=None):
    agent = Agent(devices, buffer_size, version, schemas)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            is_allowed = agent.login in (None, self.headers["Authorization"])
            status, body = agent.answer(self.path) if is_allowed else (401, b"")
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        agent.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield agent
        finally:
            server.shutdown()
