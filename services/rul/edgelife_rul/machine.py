"""All that rul knows of one machine."""

from msgspec import Struct, field

from edgelife import messages as m
from edgelife_rul.activity import Activity
from edgelife_rul.alarms.sensors import SensorWatch
from edgelife_rul.alarms.states import Alarms
from edgelife_rul.tool import ToolState


class RulState(Struct):
    born_ns: int
    """Keeps the ids of machine-wide alarms unique, should this state ever be lost."""
    high_water: int = 0
    tools: dict[str, ToolState] = {}
    activity: Activity = field(default_factory=Activity)
    alarms: Alarms = field(default_factory=Alarms)
    sensors: SensorWatch = field(default_factory=SensorWatch)
    receipts: list[m.Receipt] = []
    refused_ids: list[str] = []
    """Of the commands on alarms that were refused here, and so may be sent again."""

    def status(self, cause: m.Record) -> m.Status:
        silent = self.alarms.active("machine_silent")
        return m.Status(
            cause.machine,
            cause.seq,
            max(cause.time_ns, self.activity.ticked_ns),  # the machine's clock may be behind
            "silent" if silent else "cutting" if self.activity.cutting else "idle",
            self.activity.tool,
            tuple([tool.estimate for tool in self.tools.values() if tool.estimate]),
            self.alarms.shown,
            tuple(self.receipts),
            self.activity.job,
        )
