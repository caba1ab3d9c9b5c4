"""Each tool's life as Prometheus gauges, read from the view at every scrape."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edgelife.messages import SECOND_NS, Estimate
from edgelife.plant.schema import MAX_TOOLS
from edgelife_fleet.urgency import Condition, conditions
from edgelife_fleet.view import MachineView, PlantView

_METRES_PER_UM = 1e-6
_ALARM_LEVELS: dict[Condition, int] = {"change_soon": 1, "change_now": 2, "breakage": 3}


class ToolGauges(Collector):
    """Labels are bounded by the plant: sister tools share their number, and no edge id is one."""

    def __init__(self, view: PlantView) -> None:
        self._view = view

    def collect(self) -> Iterator[Metric]:
        machines = self._view.machines()
        yield from _tool_gauges(machines)
        yield _alarm_gauge(machines)
        yield from _machine_gauges(machines, self._view.clock_ns())


def _tool_gauges(machines: Iterable[MachineView]) -> Iterator[Metric]:
    tools = [(machine, *tool) for machine in machines for tool in _latest_sisters(machine)]

    def gauge(
        name: str, meaning: str, read: Callable[[MachineView, Estimate, Condition], float | None]
    ) -> Metric:
        family = GaugeMetricFamily(f"edgelife_tool_{name}", meaning)
        for machine, labels, estimate, condition in tools:
            if (value := read(machine, estimate, condition)) is not None:
                family.add_sample(family.name, labels, value)
        return family

    yield gauge(
        "remaining_life_seconds",
        "Likeliest cutting time left.",
        lambda _, estimate, __: estimate.rul_s.likely if estimate.rul_s else None,
    )
    yield gauge(
        "remaining_life_low_seconds",
        "Cautious end of the 90% interval of cutting time left.",
        lambda _, estimate, __: estimate.rul_s.low if estimate.rul_s else None,
    )
    yield gauge(
        "remaining_life_high_seconds",
        "Hopeful end of the 90% interval of cutting time left.",
        lambda _, estimate, __: estimate.rul_s.high if estimate.rul_s else None,
    )
    yield gauge(
        "age_seconds", "Cutting time of the edge in use.", lambda _, estimate, __: estimate.age_s
    )
    yield gauge(
        "wear_meters", "Estimated flank wear.", lambda _, estimate, __: _metres(estimate.wear_um)
    )
    yield gauge(
        "wear_limit_meters",
        "Flank wear at which the edge is worn out.",
        lambda machine, estimate, _: _metres(machine.settings.tool(estimate.edge.tool).limit_um),
    )
    yield gauge(
        "alarm_level",
        "0 none, 1 change soon, 2 change now, 3 suspected breakage.",
        lambda _, __, condition: _ALARM_LEVELS.get(condition, 0),
    )


def _latest_sisters(machine: MachineView) -> list[tuple[dict[str, str], Estimate, Condition]]:
    oldest_first = sorted(conditions(machine), key=lambda edge: edge[0].time_ns)
    by_number = {_number(edge[0].edge.tool): edge for edge in oldest_first}
    return [
        ({"machine": machine.name, "tool": number}, *edge) for number, edge in by_number.items()
    ][:MAX_TOOLS]


def _alarm_gauge(machines: Iterable[MachineView]) -> Metric:
    family = GaugeMetricFamily(
        "edgelife_alarms",
        "Alarms that are not back to normal. The tool is empty for the whole machine.",
        labels=["machine", "tool", "kind", "state"],
    )
    counts = Counter(
        (machine.name, _number(alarm.tool), alarm.kind, alarm.state)
        for machine in machines
        for alarm in machine.alarms
    )
    for labels, count in counts.items():
        family.add_metric(labels, count)
    return family


def _machine_gauges(machines: Iterable[MachineView], now_ns: int) -> Iterator[Metric]:
    cutting = GaugeMetricFamily("edgelife_machine_cutting", "1 while in cut.", labels=["machine"])
    age = GaugeMetricFamily(
        "edgelife_machine_status_age_seconds",
        "How old a live machine's figures are.",
        labels=["machine"],
    )
    for machine in machines:
        if machine.status:
            cutting.add_metric([machine.name], machine.status.activity == "cutting")
            if machine.settings.live:
                age.add_metric([machine.name], (now_ns - machine.heard_ns) / SECOND_NS)
    yield from (cutting, age)


def _number(tool: str) -> str:
    return tool.partition("/")[0]


def _metres(wear_um: float | None) -> float | None:
    return None if wear_um is None else wear_um * _METRES_PER_UM
