"""A worn edge that suddenly cuts like a new one was probably changed, and no one said so."""

from typing import ClassVar

from msgspec import Struct

from edgelife.messages import AlarmKind, Window
from edgelife_rul.estimating.edge_in_use import EdgeInUse

_FRESH_WINDOWS = 3


class EdgeChanged(Struct, tag=True):
    kind: ClassVar[AlarmKind] = "edge_changed"
    per_tool: ClassVar[bool] = True

    asked_of: str = ""
    """The question is put once for each edge."""

    def take(self, window: Window, life: EdgeInUse) -> str | None:
        if life.load.looked_fresh < _FRESH_WINDOWS or self.asked_of == life.edge.id:
            return None
        self.asked_of = life.edge.id
        return "it cuts like a new edge. Was it changed?"
