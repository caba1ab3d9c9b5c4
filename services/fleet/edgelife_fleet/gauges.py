"""Each tool's life as Prometheus gauges, read from the view at every scrape."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edgelife.messages import SECOND_NS, Estimate
from edgelife.messages.estimates import Condition
from edgelife.plant.schema import MAX_TOOLS
from edgelife.tooling.ids import station_of
from edgelife_fleet.view import MachineView, PlantView

_TOOL_GAUGES = {
    "remaining_life_seconds": "Likeliest cutting time left.",
    "remaining_life_low_seconds": "Cautious end of the 90% interval of cutting time left.",
    "remaining_life_high_seconds": "Hopeful end of the 90% interval of cutting time left.",
    "age_seconds": "Cutting time of the edge in use.",
    "wear_meters": "Estimated flank wear.",
    "wear_limit_meters": "Flank wear at which the edge is worn out.",
    "alarm_level": "0 none, 1 change soon, 2 change now, 3 suspected breakage.",
    "method_info": "The method that the estimate rests on, and the model's version if any.",
}
_UM_PER_METRE = 1e6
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


def _tool_gauges(machines: Iterable[MachineView]) -> Iterable[Metric]:
    families = {
        name: GaugeMetricFamily(f"edgelife_tool_{name}", meaning)
        for name, meaning in _TOOL_GAUGES.items()
    }
    for machine in machines:
        oldest_first = sorted(machine.edges, key=lambda each: (not each.parked, each.time_ns))
        last_used = {station_of(each.edge.tool): each for each in oldest_first}
        for number, estimate in islice(last_used.items(), MAX_TOOLS):
            labels = {"machine": machine.name, "tool": number}
            for name, value in _readings(estimate):
                families[name].add_sample(families[name].name, labels, value)
            basis = {"method": estimate.method, "model": estimate.model}
            families["method_info"].add_sample(families["method_info"].name, labels | basis, 1)
    return families.values()


def _readings(estimate: Estimate) -> Iterator[tuple[str, float]]:
    yield "age_seconds", estimate.age_s
    yield "alarm_level", _ALARM_LEVELS.get(estimate.condition, 0)
    if left := estimate.rul_s:
        yield "remaining_life_seconds", left.likely
        yield "remaining_life_low_seconds", left.low
        yield "remaining_life_high_seconds", left.high
    if estimate.wear_um is not None:
        yield "wear_meters", estimate.wear_um / _UM_PER_METRE
    if estimate.limit_um:
        yield "wear_limit_meters", estimate.limit_um / _UM_PER_METRE


def _alarm_gauge(machines: Iterable[MachineView]) -> Metric:
    family = GaugeMetricFamily(
        "edgelife_alarms",
        "Alarms that are not back to normal. The tool is empty for the whole machine.",
        labels=["machine", "tool", "kind", "state"],
    )
    counts = Counter(
        (machine.name, station_of(alarm.tool), alarm.kind, alarm.state)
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
