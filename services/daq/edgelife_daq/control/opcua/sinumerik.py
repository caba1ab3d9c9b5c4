"""A SINUMERIK's own variables, and its tool table."""

from collections.abc import Iterator

from edgelife.plant.control import FEED_UNITS
from edgelife.tooling.ids import tool_id
from edgelife_daq.control.items import Item, Roles, Values, number, plain
from edgelife_daq.control.link import ShownCount, TableRow
from edgelife_daq.control.opcua.session import Session

_VARIABLES = {
    "execution": "State/chanStatus",
    "program": "ProgramInfo/progName",
    "block": "ProgramInfo/actLineNumber",
    "parts": "State/actParts",
    "feed_override": "State/feedRateIpoOvr",
    "tool": "State/actToolIdent",
    "feed": "State/actFeedRateIpo",
}
_BESIDE = ("State/actTNumber", "State/actDNumber", "State/feedRateIpoUnit")
_TRANSLATED = ("execution", "tool", "feed")
_STATES = {"0": "READY", "1": "ACTIVE", "2": "INTERRUPTED"}
_WHY = "it is a SINUMERIK's variable for that"
_MOST_CHANNELS, _MOST_SPINDLES, _MOST_TOOLS = 4, 6, 1500
_ROWS_AT_ONCE = 32
_SUPERVISION_EACH_EDGE = 9
_LEFT_AND_SET = {"1": (2, 5), "2": (4, 6)}
"""By `toolMon`, which is 1 for minutes and 2 for pieces: the places in the supervision data."""
_WEAR_OFFSETS = (12, 13, 14, 15)


class Sinumerik:
    """Tools are named as the program names them: "DRILL", and "DRILL/2-D3" for duplo 2, edge 3."""

    def __init__(self, session: Session) -> None:
        self._session = session
        numbers = range(1, _MOST_CHANNELS + 1)
        present = session.exist([_of_channel(_VARIABLES["execution"], at) for at in numbers])
        self._channels = [at for at, is_there in zip(numbers, present, strict=True) if is_there]
        self._duplos: dict[str, str] = {}
        self._edges: dict[str, set[int]] = {}
        self.paths = [self._roles(channel) for channel in self._channels]
        self.nodes = [_of_channel(name, at) for at in self._channels for name in _BESIDE]

    def translate(self, values: dict[str, str | None]) -> None:
        """Puts each channel's tool, state and feed as the other protocols give them."""
        for channel, roles in zip(self._channels, self.paths, strict=True):
            internal, edge, unit = (values.get(_of_channel(it, channel)) for it in _BESIDE)
            state, tool, feed = (_of_channel(_VARIABLES[it], channel) for it in _TRANSLATED)
            values[state] = _STATES.get(plain(values.get(state) or ""))
            values[tool] = self._tool(values.get(tool), internal, edge)
            values[feed] = _mm_min(values, feed, plain(unit or "0"), roles.get("speed", ()))

    def table(self) -> list[TableRow]:
        tools = list(self._catalogue())
        self._duplos = {internal: duplo for internal, _, duplo in tools}
        kinds = self._read([f"Data/toolMon[u1,{internal}]" for internal, _, _ in tools])
        asked = [
            (internal, _name(name, duplo, edge), kind, _places(internal, plain(kind or ""), edge))
            for (internal, name, duplo), kind in zip(tools, kinds, strict=True)
            for edge in sorted({1, *self._edges.get(internal, ())})
        ]
        values = map(number, self._read([node for *_, places in asked for node in places]))
        return [
            _row(internal, name, kind, [next(values) for _ in places])
            for internal, name, kind, places in asked
        ]

    def _roles(self, channel: int) -> Roles:
        nodes = {role: _of_channel(name, channel) for role, name in _VARIABLES.items()}
        nodes["motion"] = f"ns=2;s=/Channel/SelectedFunctions/ncFktAct[u{channel},1]"
        found = zip(nodes.items(), self._session.exist([*nodes.values()]), strict=True)
        roles: Roles = {role: (Item(node, _WHY),) for (role, node), is_there in found if is_there}
        for spindle in range(1, _MOST_SPINDLES + 1):
            index = "" if channel == spindle == 1 else f"[u{channel},{spindle}]"
            speed, load = (
                f"ns=2;s=/Channel/Spindle/{it}{index}" for it in ("actSpeed", "driveLoad")
            )
            if self._session.read([speed]) == [None]:
                break
            roles["speed"] = (*roles.get("speed", ()), Item(speed, _WHY))
            if self._session.exist([load])[0]:
                roles["load"] = (*roles.get("load", ()), Item(load, _WHY, speed=speed))
        return roles

    def _tool(self, name: str | None, internal: str | None, edge: str | None) -> str | None:
        internal, d_number = plain(internal or ""), max(1, int(number(edge) or 1))
        if not name or internal == "0":
            return None if name is None else ""
        if internal and internal not in self._duplos and len(self._duplos) < 2 * _MOST_TOOLS:
            self._duplos = {internal: "1"} | {it: duplo for it, _, duplo in self._catalogue()}
        if d_number <= _SUPERVISION_EACH_EDGE:
            self._edges.setdefault(internal, set()).add(d_number)
        return _name(name, self._duplos.get(internal, "1"), d_number)

    def _catalogue(self) -> Iterator[tuple[str, str, str]]:
        """Each tool's internal number, name and duplo number."""
        for first in range(1, _MOST_TOOLS, _ROWS_AT_ONCE):
            rows = range(first, first + _ROWS_AT_ONCE)
            columns = ("toolNo", "toolIdent", "duploNo")
            cells = self._read([f"Catalogue/{it}[u1,{row}]" for row in rows for it in columns])
            for internal, name, duplo in zip(cells[::3], cells[1::3], cells[2::3], strict=True):
                if not (internal and number(internal) and name):
                    return
                yield plain(internal), name[-80:], plain(duplo or "1")[:5]

    def _read(self, variables: list[str]) -> list[str | None]:
        return self._session.read([f"ns=2;s=/Tool/{each}" for each in variables])


def _of_channel(variable: str, channel: int) -> str:
    return f"ns=2;s=/Channel/{variable}" + (f"[u{channel}]" if channel > 1 else "")


def _name(name: str, duplo: str, edge: int) -> str:
    sister = f"{duplo}-D{edge}" if edge > 1 else "" if duplo == "1" else duplo
    return tool_id(plain(name), sister)


def _mm_min(values: Values, feed: str, unit: str, speeds: tuple[Item, ...]) -> str | None:
    """`feedRateIpoUnit` is 0 for mm/min, 1 for mm/rev, 2 for in/min and 3 for in/rev."""
    if (rate := number(values.get(feed))) is None:
        return None
    rpm = max((abs(each.number(values) or 0) for each in speeds), default=0)
    rate *= FEED_UNITS["in/min"] if unit in ("2", "3") else 1
    return str(rate * rpm if unit in ("1", "3") else rate)


def _places(internal: str, kind: str, edge: int) -> list[str]:
    if kind in _LEFT_AND_SET:
        places = (at + _SUPERVISION_EACH_EDGE * (edge - 1) for at in _LEFT_AND_SET[kind])
        return [f"Supervision/data[u1,c{internal},{at}]" for at in places]
    return [f"Compensation/edgeData[u1,c{internal},{at}]" for at in _WEAR_OFFSETS if edge == 1]


def _row(internal: str, name: str, kind: str | None, values: list[float | None]) -> TableRow:
    known = [each for each in values if each is not None]
    if not known or len(known) < len(values):
        return TableRow(name, asset=internal)
    if (kind := plain(kind or "")) not in _LEFT_AND_SET:
        return TableRow(name, asset=internal, wear_offset=sum(map(abs, known)))
    left, whole = (each * (60 if kind == "1" else 1) for each in known)
    count = ShownCount(left, "s" if kind == "1" else "parts", True, whole if whole > 0 else None)
    return TableRow(name, asset=internal, count=count)
