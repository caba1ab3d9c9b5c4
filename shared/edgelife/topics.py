"""Every topic, with what it carries and how the broker keeps it. All are keyed by machine."""

from dataclasses import dataclass
from typing import get_args

from edgelife import messages as m

MAX_MESSAGE_BYTES = 4 * 2**20
_HOUR_S = 3600
_DAY_S = 24 * _HOUR_S


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    carries: tuple[type[m.Record], ...]
    keep_s: int | None
    """None keeps the latest value of each key for ever."""

    @property
    def settings(self) -> dict[str, str]:
        usual = {
            "max.message.bytes": str(MAX_MESSAGE_BYTES + 2**16),
            # Or a sender's wrong clock would get its records refused, or deleted too soon.
            "message.timestamp.type": "LogAppendTime",
        }
        if self.keep_s is None:
            # Small segments get compacted early, so that reading the whole topic stays quick.
            return usual | {"cleanup.policy": "compact", "segment.bytes": str(8 * 2**20)}
        return usual | {
            "cleanup.policy": "delete",
            "retention.ms": str(self.keep_s * 1000),
            "segment.ms": str(self.keep_s * 1000 // 4),
        }


_FROM_SOURCES = (m.Start, m.Gap, m.Tick)
SIGNALS = Topic(
    "signals", (*_FROM_SOURCES, m.Block, m.Context, m.Watermark, m.NewEdge, m.LifeCounter), _HOUR_S
)
WINDOWS = Topic(
    "windows",
    (
        *(*_FROM_SOURCES, m.Window, m.Pass, m.ClockSet, m.SecondDaq, m.HighWater, m.Lost),
        *get_args(m.AnyCommand),
    ),
    7 * _DAY_S,
)
PREDICTIONS = Topic(
    "predictions", (m.Prediction, m.Outcome, m.Tick, m.SecondDaq, m.Lost), 7 * _DAY_S
)
ESTIMATES = Topic("estimates", (m.Estimate,), 7 * _DAY_S)
STATUS = Topic("status", (m.Status,), None)
EVENTS = Topic("events", (m.Event,), 90 * _DAY_S)
DEAD_LETTERS = Topic("dead-letters", (m.DeadLetter,), 30 * _DAY_S)

STATE = {stage: Topic(f"state.{stage}", (), None) for stage in ("features", "inference", "rul")}

TOPICS = {
    topic.name: topic
    for topic in (SIGNALS, WINDOWS, PREDICTIONS, ESTIMATES, STATUS, EVENTS, DEAD_LETTERS)
} | {topic.name: topic for topic in STATE.values()}
