"""All that rul knows of one machine."""

from msgspec import Struct, field

from edgelife import messages as m
from edgelife_rul.alarms.states import Alarms
from edgelife_rul.alarms.watches import Watch
from edgelife_rul.tool import ToolState
from edgelife_rul.vitals import Vitals


class MachineState(Struct):
    born_ns: int
    """Keeps the ids of machine-wide alarms unique, should this state ever be lost."""
    high_water: int = 0
    tools: dict[str, ToolState] = {}
    vitals: Vitals = field(default_factory=Vitals)
    alarms: Alarms = field(default_factory=Alarms)
    watches: dict[m.AlarmKind, Watch] = {}
    receipts: list[m.Receipt] = []

    def status(self, cause: m.Record) -> m.Status:
        silent = self.alarms.is_active("machine_silent")
        return m.Status(
            cause.machine,
            cause.seq,
            cause.time_ns,
            "silent" if silent else "cutting" if self.vitals.cutting else "idle",
            self.vitals.tool,
            tuple([tool.estimate for tool in self.tools.values() if tool.estimate]),
            self.alarms.shown,
            tuple(self.receipts),
        )
