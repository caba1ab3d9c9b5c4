"""Every record that passes down the chain, in the order in which they arise.

Records travel as arrays of their fields. Add a field only at the end and with a default; any
other change needs a new `wire.VERSION`.
"""

from edgelife.messages.commands import (
    Acknowledge,
    Activate,
    AnyCommand,
    ChangeReason,
    Command,
    Inspection,
    NewEdge,
    Shelve,
    Undo,
)
from edgelife.messages.estimates import (
    Alarm,
    AlarmAction,
    AlarmKind,
    AlarmState,
    Estimate,
    Event,
    Interval,
    Method,
    NoticeKind,
    Receipt,
    Status,
)
from edgelife.messages.predictions import Edge, Forecast, Outcome, Prediction
from edgelife.messages.record import SECOND_NS, DeadLetter, Lost, Record, Tick, next_seq
from edgelife.messages.signals import Block, Context, Gap, Watermark
from edgelife.messages.windows import Fault, Pass, PassShape, Window

__all__ = [
    "SECOND_NS",
    "Acknowledge",
    "Activate",
    "Alarm",
    "AlarmAction",
    "AlarmKind",
    "AlarmState",
    "AnyCommand",
    "Block",
    "ChangeReason",
    "Command",
    "Context",
    "DeadLetter",
    "Edge",
    "Estimate",
    "Event",
    "Fault",
    "Forecast",
    "Gap",
    "Inspection",
    "Interval",
    "Lost",
    "Method",
    "NewEdge",
    "NoticeKind",
    "Outcome",
    "Pass",
    "PassShape",
    "Prediction",
    "Receipt",
    "Record",
    "Shelve",
    "Status",
    "Tick",
    "Undo",
    "Watermark",
    "Window",
    "next_seq",
]
