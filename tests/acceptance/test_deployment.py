"""The compose stack as processes under a real Prometheus, and the other files in deploy/."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from prometheus_client import REGISTRY
from ruamel.yaml import YAML

from deploy.grafana import generate
from edgelife.host.consuming import count_written
from edgelife.messages import Gap, Tick
from edgelife.plant import load_plant
from edgelife.topics import WINDOWS
from edgelife_cli.services import SERVICES
from tests.acceptance.deployment.stack import ROOT, SECRETS, Stack, compose_config
from tests.support.kafka import require_java
from tests.support.plants import until
from tests.support.receiver import SECRET, Receiver

pytestmark = pytest.mark.timeout(900)  # the first test waits for ten processes to start

DEPLOY = ROOT / "deploy"
yaml = YAML(typ="safe")
RULES = [r for g in yaml.load(DEPLOY / "prometheus/alerts.yml")["groups"] for r in g["rules"]]


def passes(program, *arguments, **options):
    if not shutil.which(program):
        pytest.skip(f"install {program}")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def services():
    config = compose_config(SECRETS)
    assert (config.returncode, config.stderr) == (0, "")
    return json.loads(config.stdout)["services"]


@pytest.fixture(scope="module")
def stack(services, postgres, tmp_path_factory):
    require_java()
    passes("prometheus", "--version")
    with (
        closing(Receiver().open()) as mes,
        closing(Stack(services, tmp_path_factory.mktemp("stack"), postgres.new_database())) as up,
    ):
        models = up.create("models").start()
        up.start_broker()
        assert models.process.wait(180) == 0, models.log
        replicas = [up.create(name).start() for name in SERVICES]
        replicas.append(history_with_a_webhook(up, mes.url).start())
        prometheus = up.create("prometheus")
        discover(prometheus, up)
        prometheus.start("prometheus")
        for container in (*replicas, prometheus):
            until(container.is_healthy, f"health of {container.root}", 300, every_s=3)
        yield up


def history_with_a_webhook(stack, url):
    """The shop has no MES, so a second replica is given one, for the webhooks' panels."""
    replica = stack.create("history", "-2")
    file = replica.root / "etc/edgelife/shop.yaml"
    plant = yaml.load(file)
    plant["history"]["webhooks"] = {"mes": {"url": url, "secret": "${MES}"}}
    yaml.dump(plant, file)
    environment = replica.settings["environment"] | {"MES": SECRET}
    replica.settings = replica.settings | {"environment": environment}
    return replica


def discover(prometheus, stack):
    """Puts what Compose's DNS would answer in place of the question."""
    file = prometheus.root / "etc/prometheus/prometheus.yml"
    config = yaml.load(DEPLOY / "prometheus/prometheus.yml")
    (job,) = config["scrape_configs"]
    (question,) = job.pop("dns_sd_configs")
    targets = [
        f"127.0.0.1:{container.ports[question['port']]}"
        for name, container in stack.containers.items()
        if name.partition("-")[0] in question["names"]
    ]
    job["static_configs"] = [{"targets": targets}]
    yaml.dump(config, file)


def get(container, port, path, **options):
    url = f"http://127.0.0.1:{container.ports[port]}{path}"
    return httpx.get(url, timeout=30, trust_env=False, verify=False, **options)


def ask(stack, query):
    """The series that have had a number in the last five minutes."""
    span = {"start": time.time() - 300, "end": time.time(), "step": 5}
    params = {"query": query, **span}
    reply = get(stack.containers["prometheus"], 9090, "/api/v1/query_range", params=params).json()
    assert reply["status"] == "success", (query, reply)
    series = reply["data"]["result"]
    return [each["metric"] for each in series if any(v != "NaN" for _, v in each["values"])]


def dashboard_queries():
    for file in sorted((DEPLOY / "grafana/dashboards").iterdir()):
        dashboard = json.loads(file.read_text())
        for variable in dashboard["templating"].get("list", []):
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            yield f"group by ({label}) ({series}) unless on ({label}) vector(0)"
        for panel in dashboard["panels"]:
            # Without its fallback, or a misspelt name would pass.
            yield from (each["expr"].removesuffix(" or vector(0)") for each in panel["targets"])


def test_every_dashboard_query_returns_data(stack):
    def answered(query):
        query = query.replace("$__rate_interval", "20s").replace("$tool", ".*")
        # No machine of a healthy shop is stale, so that threshold is lifted.
        query = re.sub(r"(status_age_seconds\)) > 60", r"\1", query)
        machines = ("lathe-1", "lathe-2") if "$machine" in query else ("",)
        return any(ask(stack, query.replace("$machine", machine)) for machine in machines)

    empty = set(dashboard_queries())
    assert empty
    deadline_s = time.monotonic() + 240
    while empty := {query for query in empty if not answered(query)}:
        assert time.monotonic() < deadline_s, empty
        time.sleep(2)


def test_prometheus_finds_every_replica_and_both_models_at_work(stack):
    until(lambda: len(ask(stack, "up == 1")) == len(SERVICES) + 1, "every target", every_s=1)
    served = 'group by (model) (edgelife_tool_method_info{method="model"})'
    until(lambda: len(ask(stack, served)) == 2, "both models", every_s=1)
    assert not ask(stack, "edgelife_dead_letters_total > 0 or edgelife_gaps_total > 0")


def test_alerts_and_the_manual_name_exactly_the_metrics_that_exist(stack):
    until(lambda: ask(stack, "edgelife_alarms"), "an alarm", every_s=1)
    until(lambda: ask(stack, "edgelife_snapshot_bytes_count"), "a snapshot", every_s=1)
    live = {each["__name__"] for each in ask(stack, 'group by (__name__) ({job="edgelife"})')}
    for rule in RULES:
        assert set(re.findall(r"\b(?:edgelife|process)_\w+", rule["expr"])) <= live
    families = {re.sub("_(bucket|count|sum)$", "", name) for name in live}
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"\| `(edgelife_\w+)`", manual)) == {
        name for name in families if re.fullmatch(r"edgelife_\w+(?<!_created)", name)
    }
    assert re.findall(r"\| `(Edgelife\w+)`", manual) == [rule["alert"] for rule in RULES]


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_keeps_prometheus_conventions_and_to_its_volumes(stack, service):
    container = stack.containers[service]
    passes("promtool", "check", "metrics", input=get(container, 9410, "/metrics").text)
    assert f"{service} is ready" in container.log
    assert container.unmounted_files() == []
    assert not any(word in container.log for word in ("Traceback", *SECRETS.values()))


def test_the_board_takes_only_the_token_from_the_environment(stack):
    fleet, token = stack.containers["fleet"], SECRETS["EDGELIFE_OPERATOR_TOKEN"]
    assert get(fleet, 8400, "/api/machines").status_code == 401
    shown = get(fleet, 8400, "/api/machines", headers={"Authorization": f"Bearer {token}"})
    assert "mill-1" in shown.text


def test_a_second_start_publishes_no_model_again(stack):
    before = sorted(stack.folder.glob("volumes/models/**/*"))
    assert stack.containers["models"].start().process.wait(60) == 0
    assert sorted(stack.folder.glob("volumes/models/**/*")) == before != []


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    refused = compose_config({name: value for name, value in SECRETS.items() if name != secret})
    assert refused.returncode
    assert secret in refused.stderr


def test_containers_are_pinned_unprivileged_checked_and_on_loopback(services):
    image_user = re.search(r"^USER (\S+)", (DEPLOY / "Dockerfile").read_text(), re.M)[1]
    for name, service in services.items():
        if "build" not in service:
            assert re.search(r":v?\d+\.\d+", service["image"]), name
        user = image_user if "build" in service else service["user"]
        assert user.partition(":")[0] not in ("0", "root"), name
        assert "healthcheck" in service or service["restart"] == "no", name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name


def test_grafana_is_set_to_call_nowhere_and_its_dashboards_need_no_download(services):
    settings = services["grafana"]["environment"]
    for switch in (
        "ANALYTICS_REPORTING_ENABLED",
        "ANALYTICS_CHECK_FOR_UPDATES",
        "ANALYTICS_CHECK_FOR_PLUGIN_UPDATES",
        "NEWS_NEWS_FEED_ENABLED",
        "PLUGINS_PLUGIN_ADMIN_ENABLED",
        "SNAPSHOTS_EXTERNAL_ENABLED",
    ):
        assert settings[f"GF_{switch}"] == "false"
    for switch in (
        "PLUGINS_PREINSTALL_DISABLED",
        "PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED",
        "SECURITY_DISABLE_GRAVATAR",
    ):
        assert settings[f"GF_{switch}"] == "true"
    assert not settings.keys() & {"GF_INSTALL_PLUGINS", "GF_PLUGINS_PREINSTALL"}

    files = [path for path in (DEPLOY / "grafana").rglob("*") if path.suffix in (".json", ".yml")]
    hosts = {host for path in files for host in re.findall(r"https?://([\w.-]+)", path.read_text())}
    assert hosts == {"prometheus"}
    dashboards = [json.loads(path.read_text()) for path in generate.FOLDER.iterdir()]
    built_in = {"bargauge", "stat", "state-timeline", "table", "timeseries"}
    assert {panel["type"] for each in dashboards for panel in each["panels"]} <= built_in


def test_promtool_passes_the_rules_and_each_is_seen_to_fire():
    passes("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    passes("promtool", "test", "rules", file := DEPLOY / "prometheus/alerts.test.yml")
    checks = [check for case in yaml.load(file)["tests"] for check in case["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if check.get("exp_alerts")}
    assert fired == {rule["alert"] for rule in RULES}


def test_a_gap_is_counted_by_whichever_service_writes_it():
    def counted():
        return REGISTRY.get_sample_value("edgelife_gaps_total", {"service": "features"}) or 0

    before = counted()
    count_written("features", {WINDOWS: [Gap("lathe", 1, 9, 0, "lost"), Tick("lathe", 2, 9)]})
    assert counted() == before + 1


def test_the_committed_dashboards_are_current():
    committed = {path: path.read_text() for path in generate.FOLDER.iterdir()}
    assert committed == generate.files(), "run `make dashboards`"


@pytest.mark.parametrize("unit", ["edgelife.service", "edgelife@rul.service"])
def test_systemd_accepts_the_unit(unit, tmp_path):
    for file in (DEPLOY / "systemd").iterdir():
        here = file.read_text().replace("/opt/edgelife/bin", str(Path(sys.executable).parent))
        (tmp_path / file.name).write_text(here)
    assert "edgelife" not in passes("systemd-analyze", "verify", tmp_path / unit)


def test_the_windows_service_acquires_a_machine_of_the_first_day():
    arguments = ElementTree.parse(DEPLOY / "windows/edgelife-daq.xml").findtext("arguments").split()
    plant = load_plant(DEPLOY / "plants/first-day.yaml")
    assert plant.machines[arguments[arguments.index("--machine") + 1]].live
