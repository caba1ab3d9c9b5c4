"""Polls an OPC UA server's nodes. An answer to each poll also proves that the server is there."""

import time

from edgelife.plant.control import Control
from edgelife_daq.control.items import Item
from edgelife_daq.control.link import Link, LinkError, MismatchError, Offer, Report, TableRow
from edgelife_daq.control.opcua.session import Session
from edgelife_daq.control.opcua.sinumerik import Sinumerik
from edgelife_daq.control.opcua.umati import Umati

TABLE_EVERY_S = 3.0
_TABLE_SHARE = 0.05
"""A long table is read less often, so that it takes at most this share of the time."""


def connect(control: Control) -> Link:
    session = Session(control)
    try:
        return ServerLink(session, control)
    except BaseException:
        session.close()
        raise


class ServerLink:
    def __init__(self, session: Session, control: Control) -> None:
        self._session, self._reads_table = session, control.tool_table
        session.check_running()
        self._sinumerik, self._umati = Sinumerik(session), Umati(session, control.device)
        first, *others = self._sinumerik.paths or [{}]
        self.offer = Offer(self._umati.name, [self._umati.roles | first, *others])
        if not (self.offer.paths[0] or control.named):
            cure = "name its nodes under `items`"
            raise LinkError(
                f"the server shows neither a SINUMERIK nor an OPC 40501 machine; {cure}"
            )
        offered = (item.key for path in self.offer.paths for it in path.values() for item in it)
        self._nodes = dict.fromkeys([*offered, *self._sinumerik.nodes])
        self._values: dict[str, str | None] = {}
        self._table_due_s = 0.0

    def find(self, name: str, key: str | None) -> Item:
        if key is not None:
            raise MismatchError(f"a node's `field` is a place in its array, such as 1, not {key!r}")
        node = self._session.node_id(name)
        if not self._session.exist([node])[0]:
            raise MismatchError(f"the server has no variable {name!r}")
        self._nodes[node] = None
        return Item(node, "", name)

    def read(self) -> Report:
        self._session.check_running()
        table, nodes = self._table(), list(self._nodes)
        values = dict(zip(nodes, self._session.read(nodes), strict=True))
        self._sinumerik.translate(values)
        changes = dict(values.items() - self._values.items())
        self._values = values
        return Report([changes], table)

    def close(self) -> None:
        self._session.close()

    def _table(self) -> list[TableRow] | None:
        if not self._reads_table or (started_s := time.monotonic()) < self._table_due_s:
            return None
        table = (self._sinumerik.table() if self._sinumerik.paths else []) or self._umati.table()
        took_s = time.monotonic() - started_s
        self._table_due_s = started_s + max(TABLE_EVERY_S, took_s / _TABLE_SHARE)
        return table
