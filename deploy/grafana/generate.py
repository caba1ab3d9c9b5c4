"""The dashboards. `make dashboards` writes them to the folder that Grafana is provisioned from."""

from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.panels import bars, choice, count, graph, page, timeline

FOLDER = Path(__file__).with_name("dashboards")

_TOOL = "{{machine}} {{tool}}"
_ONE_MACHINE = '{machine="$machine"}'
_ALARM_LEVELS = {
    0: ("good", "green"),
    1: ("change soon", "yellow"),
    2: ("change now", "red"),
    3: ("breakage", "purple"),
}
_IN_CUT = {0: ("idle", "transparent"), 1: ("cutting", "blue")}


def _once(series: str, by: str = "machine, tool") -> str:
    """Every replica of fleet reports the whole plant, so its gauges must never be summed."""
    return f"max by ({by}) (edgelife_{series})"


def _rate(counter: str, by: str) -> str:
    return f"sum by ({by}) (rate(edgelife_{counter}[$__rate_interval]))"


def _increase(counter: str, by: str) -> str:
    return f"sum by ({by}) (increase(edgelife_{counter}[$__rate_interval]))"


def _quantile(share: float, histogram: str, by: str) -> str:
    return f"histogram_quantile({share}, {_rate(f'{histogram}_bucket', f'{by}, le')})"


def plant() -> Dashboard:
    cutting, level = _once("machine_cutting", "machine"), _once("tool_alarm_level")
    unanswered = _once('alarms{state="unacknowledged"}', "machine, tool, kind")
    stale = f"{_once('machine_status_age_seconds', 'machine')} > 60"
    shortest = f"sort(bottomk(15, {_once('tool_remaining_life_low_seconds')}))"
    worn = f"sort_desc(topk(15, {_once('tool_wear_meters')} / {_once('tool_wear_limit_meters')}))"
    panels = [
        count("Machines", cutting),
        count("Cutting", f"{cutting} == 1"),
        count("Change soon", f"{level} == 1", "yellow"),
        count("Change now, or broken", f"{level} >= 2", "red"),
        count("Unanswered alarms", unanswered, "orange"),
        count("Machines with stale figures", stale, "red"),
        bars("Least cutting time left, at the cautious end", "s", {_TOOL: shortest}),
        bars("Most worn, as a share of the limit", "percentunit", {_TOOL: worn}).max(1),
        timeline("Tools in alarm", _ALARM_LEVELS, {_TOOL: f"{level} > 0"}),
        timeline("Machines in cut", _IN_CUT, {"{{machine}}": cutting}),
    ]
    return page("plant", "Plant", panels)


def machine() -> Dashboard:
    def of_tools(gauge: str) -> str:
        return _once(f'tool_{gauge}{{machine="$machine", tool=~"$tool"}}', "tool")

    life = {
        "{{tool}} hopeful": of_tools("remaining_life_high_seconds"),
        "{{tool}} likely": of_tools("remaining_life_seconds"),
        "{{tool}} cautious": of_tools("remaining_life_low_seconds"),
    }
    wear = {
        "{{tool}}": f"1e6 * {of_tools('wear_meters')}",
        "{{tool}} limit": f"1e6 * {of_tools('wear_limit_meters')}",
    }
    alarms = {"{{tool}} {{kind}}, {{state}}": _once(f"alarms{_ONE_MACHINE}", "tool, kind, state")}
    cutting = {"{{machine}}": _once(f"machine_cutting{_ONE_MACHINE}", "machine")}
    freshness = {"{{machine}}": _once(f"machine_status_age_seconds{_ONE_MACHINE}", "machine")}
    panels = [
        graph("Cutting time left, with its 90% interval", "s", life),
        graph("Flank wear", "suffix: µm", wear),
        graph("Age of the edge in use", "s", {"{{tool}}": of_tools("age_seconds")}),
        timeline("Alarms", {1: ("on", "orange")}, alarms),
        timeline("In cut", _IN_CUT, cutting),
        graph("Age of these figures", "s", freshness),
    ]
    tools = choice("tool", f"edgelife_tool_age_seconds{_ONE_MACHINE}")
    return (
        page("machine", "Machine", panels)
        .with_variable(choice("machine", "edgelife_machine_cutting"))
        .with_variable(tools.multi(True).include_all(True).all_value(".*"))
    )


def pipeline() -> Dashboard:
    flow, process = "{{service}} {{topic}}", '{job="edgelife"}'
    ready = {"{{service}} {{instance}}": "edgelife_ready"}
    latency = {"{{service}}": _quantile(0.99, "latency_seconds", "service")}
    read = {flow: _rate("records_read_total", "service, topic")}
    written = {flow: _rate("records_written_total", "service, topic")}
    lag = {flow: "sum by (service, topic) (edgelife_lag_records)"}
    spool = {"{{instance}}": "edgelife_spool_bytes / (edgelife_spool_limit_bytes > 0)"}
    snapshots = {"{{stage}}": _quantile(0.99, "snapshot_bytes", "stage")}
    waits = {"{{webhook}}": "max by (webhook) (edgelife_webhook_oldest_seconds)"}
    posts = {"{{webhook}} {{result}}": _increase("webhook_attempts_total", "webhook, result")}
    cores = {"{{instance}}": f"rate(process_cpu_seconds_total{process}[$__rate_interval])"}
    memory = {"{{instance}}": f"process_resident_memory_bytes{process}"}
    troubles = [
        graph(title, "short", {"{{service}}": _increase(f"{counter}_total", "service")}, span=8)
        for title, counter in [
            ("Gaps", "gaps"),
            ("Dead letters", "dead_letters"),
            ("Outages met", "outages"),
        ]
    ]
    panels = [
        timeline("Replicas", {0: ("waiting", "red"), 1: ("ready", "green")}, ready),
        graph("Time since the signal, 99th percentile", "s", latency),
        graph("Records read", "cps", read, span=8),
        graph("Records written", "cps", written, span=8),
        graph("Lag, in records", "short", lag, span=8),
        *troubles,
        graph("Spool in use", "percentunit", spool, span=8),
        graph("Longest wait for a webhook", "s", waits, span=8),
        graph("Webhook posts", "short", posts, span=8),
        graph("CPU cores", "short", cores, span=8),
        graph("Memory", "bytes", memory, span=8),
        graph("Snapshot size, 99th percentile", "bytes", snapshots, span=8),
    ]
    return page("pipeline", "Pipeline health", panels)


def models() -> Dashboard:
    methods = _once("tool_method_info", "machine, tool, method")
    served = _once('tool_method_info{model!=""}', "machine, tool, model")
    low, high = (_once(f"tool_remaining_life_{end}_seconds") for end in ("low", "high"))
    whole = f"{_once('tool_age_seconds')} + {_once('tool_remaining_life_seconds')}"
    spread = f"({high} - {low}) / ({whole})"
    widths = {
        "{{model}}": f"avg by (model) ({served} * on (machine, tool) group_left () ({spread}))"
    }
    by_version = {"{{model}}": f"count by (model) ({served})"}
    by_method = {"{{method}}": f"count by (method) ({methods})"}
    active = {"{{model}} {{instance}}": "edgelife_model_version"}
    tried = {"{{model}} {{result}}": "sum by (model, result) (edgelife_model_reloads_total)"}
    panels = [
        graph("Tools by the version that serves them", "short", by_version),
        graph("Tools by what their estimate rests on", "short", by_method),
        graph("Active version on each replica", "none", active),
        bars("Bundles tried since the start", "short", tried),
        graph("Width of the 90% interval, over the whole life", "percentunit", widths, span=24),
    ]
    return page("models", "Models", panels)


def files() -> dict[Path, str]:
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {
        FOLDER / f"{each.__name__}.json": encoder.encode(each().build()) + "\n"
        for each in (plant, machine, pipeline, models)
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
