"""What the API says of edges, alarms and machines, made from the chain's records."""

from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from edgelife import messages as m
from edgelife_fleet.urgency import Condition, Standing, alarm_condition, alarm_order
from edgelife_fleet.view import Freshness, MachineView

EPOCH = datetime.fromtimestamp(0, UTC)


def moment(time_ns: int) -> datetime:
    return EPOCH + timedelta(milliseconds=time_ns // 1_000_000)


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Mistake(Reply):
    field: str
    """Such as `tool`, or `flutes_um.0` for the first of a list."""
    cause: str


class Refusal(Reply):
    detail: str
    """The cause, in words."""
    mistakes: list[Mistake] = []
    """Where fields of the request were wrong, the same field by field."""


class Interval(Reply):
    """The likeliest value, and bounds that hold the truth nine times in ten."""

    likely: float
    low: float
    high: float


class Figures(Reply):
    age_s: float
    """Cutting time so far."""
    rul_s: Interval | None
    """Cutting time left."""
    wear_um: float | None
    method: m.Method


class Estimate(Figures):
    parts: Interval | None
    change_in_s: Interval | None
    """Clock time to the change, at the tool's recent share of the day."""
    model: str
    notes: list[str]
    """Reasons for caution."""


class Alarm(Reply):
    id: str
    machine: str
    tool: str
    """Empty for an alarm about the whole machine."""
    kind: m.AlarmKind
    condition: Condition
    state: m.AlarmState
    message: str
    raised: datetime
    by: str
    """Who last acknowledged or shelved it, at `handled`."""
    handled: datetime | None
    shelved_until: datetime | None

    @classmethod
    def of(cls, machine: MachineView, alarm: m.Alarm) -> Self:
        return cls(
            id=alarm.id,
            machine=machine.name,
            tool=alarm.tool,
            kind=alarm.kind,
            condition=alarm_condition(alarm),
            state=alarm.state,
            message=alarm.message,
            raised=moment(alarm.raised_ns),
            by=alarm.by,
            handled=moment(alarm.handled_ns) if alarm.handled_ns else None,
            shelved_until=moment(alarm.shelved_until_ns) if alarm.shelved_until_ns else None,
        )


class Edge(Reply):
    """The cutting edge that a tool has now."""

    id: str
    machine: str
    tool: str
    tool_type: str | None
    condition: Condition
    freshness: Freshness
    heard: datetime
    """When these figures were last known to be true."""
    in_cut: bool
    started: datetime
    known_age: bool
    """False if the edge was already in use when edgelife first saw the tool."""
    limit_um: float | None
    estimate: Estimate

    @classmethod
    def of(cls, machine: MachineView, standing: Standing, now_ns: int) -> Self:
        edge, status = standing.estimate.edge, machine.status
        tool = machine.settings.tool(edge.tool)
        return cls(
            id=edge.id,
            machine=machine.name,
            tool=edge.tool,
            tool_type=tool.type,
            condition=standing.condition,
            freshness=machine.freshness(now_ns),
            heard=moment(machine.heard_ns),
            in_cut=status is not None and (status.activity, status.tool) == ("cutting", edge.tool),
            started=moment(edge.started_ns),
            known_age=edge.known_age,
            limit_um=tool.limit_um,
            estimate=Estimate.model_validate(standing.estimate),
        )


class Machine(Reply):
    name: str
    freshness: Freshness
    heard: datetime | None
    activity: Literal["cutting", "idle", "silent"] | None
    tool: str
    """The one in the spindle or at the work."""
    tools: dict[str, Condition]
    """Those of the plant file, and any others that have cut."""
    alarms: list[Alarm]

    @classmethod
    def of(cls, machine: MachineView, now_ns: int) -> Self:
        status = machine.status
        tools: dict[str, Condition] = dict.fromkeys(machine.settings.tools, "unknown")
        return cls(
            name=machine.name,
            freshness=machine.freshness(now_ns),
            heard=moment(machine.heard_ns) if status else None,
            activity=status.activity if status else None,
            tool=status.tool if status else "",
            tools=tools | {each.estimate.edge.tool: each.condition for each in machine.edges},
            alarms=[Alarm.of(machine, alarm) for alarm in sorted(machine.alarms, key=alarm_order)],
        )
