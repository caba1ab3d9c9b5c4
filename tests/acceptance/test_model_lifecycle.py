"""A plant learns from its own cutting: retrain, publish, hot reload and roll back."""

import json
from contextlib import closing
from dataclasses import replace
from itertools import groupby

import numpy as np
from msgspec import structs

from edgelife.bundle import save_bundle
from edgelife.dataset import load_dataset, save_dataset
from edgelife.messages import Prediction
from edgelife.registry import Registry
from edgelife.topics import PREDICTIONS
from edgelife_history.store import History
from edgelife_training.labels import true_rul_s
from edgelife_training.models import train_model
from tests.support import swapping
from tests.support.command_line import edgelife
from tests.support.floor import Lathe, force_model
from tests.support.plants import until

CHAIN = "inference,rul,history"
LAST_TOOLS = ("14", "15", "16")


def publish(shop, name, bundle, *options, expect=0):
    save_bundle(bundle, file := shop.folder / "bundle")
    return edgelife("models", "publish", shop.file, name, file, *options, expect=expect)


def test_a_swap_and_a_rollback_lose_and_repeat_no_window_and_restart_nothing(make_shop):
    shop = make_shop(swapping.SETTINGS, on_kafka=True)
    replicas = [shop.run("inference") for _ in range(2)]
    shop.run("rul")
    bigru, bilstm = map(swapping.small_network, ("bigru", "bilstm"))
    shop.publish("turning", bigru)
    for replica in replicas:
        replica.logged("turning/1 is loaded")

    def all_estimate_by(label):
        def models():
            return [each.model for status in shop.statuses().values() for each in status.estimates]

        until(lambda: models() == [label] * 100, f"estimates by {label}", every_s=1)

    with swapping.Cutting(shop.plant, every_s=0.5) as cutting:
        swapping.share_the_work(replicas)
        all_estimate_by("turning/1")
        publish(shop, "turning", bilstm, "--override", "a trial")
        all_estimate_by("turning/2")
        edgelife("models", "rollback", shop.file, "turning")
        all_estimate_by("turning/1")

    def ages():
        return {name: status.estimates[0].age_s for name, status in shop.statuses().items()}

    sent = {lathe.name: lathe.seq for lathe in cutting.lathes}
    until(lambda: ages() == sent, "the last windows", every_s=1)
    predictions = [each for each in shop.records(PREDICTIONS) if isinstance(each, Prediction)]
    for machine, windows in sent.items():
        written = [each for each in predictions if each.machine == machine]
        its = list({each.seq: each for each in written}.values())
        # The second replica's joining may repeat a few, just as they were. A swap repeats none.
        assert written == [its[each.observed.seq - 1] for each in written]
        swap = next(place for place, each in enumerate(written) if each.model == "turning/2")
        assert written[swap:] == its[written[swap].observed.seq - 1 :]
        assert [each.observed.seq for each in its] == list(range(1, windows + 1))
        assert all(each.forecast for each in its)
        assert [label[-1] for label, _ in groupby(each.model for each in its)] == ["1", "2", "1"]
    for replica in replicas:
        assert replica.process.poll() is None
        assert replica.log.count("inference is ready") == 1


def test_no_damaged_or_unfit_bundle_ever_serves(make_shop):
    machine = {
        "source": {"kind": "simulator"},
        "channels": {"force": {"rate": "50kHz"}},
        "tools": {"T1": {"model": "force"}},
    }
    shop, lathe = make_shop({"machines": {"lathe": machine}}), Lathe()
    registry, good = Registry(shop.plant.models), force_model()
    shop.publish("force", good)
    service = shop.run(CHAIN)
    shop.send([lathe.new_edge(), *lathe.cut(5)])
    service.logged("chain is ready")

    def with_inputs(**changes):
        inputs = structs.replace(good.manifest.inputs, **changes)
        return replace(good, manifest=structs.replace(good.manifest, inputs=inputs))

    def flip_a_bit(data):
        return data.replace(b"slope", b"slopd")

    failing = {
        "wrong shape": with_inputs(steps=3),
        "NaN": replace(good, graph=force_model(worn_force=np.nan).graph),
    }
    cases = [
        (force_model(worn_force=300), lambda data: data[:-50]),
        (force_model(worn_force=400), flip_a_bit),
        *((bundle, bytes) for bundle in failing.values()),
        (force_model(rates_hz={"force": 2000.0}), bytes),
    ]
    with closing(History(shop.plant)) as history:

        def refused(label):
            shop.send(lathe.cut(1))
            events = history.events("lathe", 99)
            return any(each.kind == "model_refused" and label in each.message for each in events)

        for bundle, damage in cases:
            version = registry.publish("force", bundle, "someone careless")
            stored = (
                shop.folder
                / f"models/force/bundles/{registry.version('force', version).sha256}.zip"
            )
            stored.write_bytes(damage(stored.read_bytes()))
            registry.promote("force", version, "someone careless")
            until(lambda: refused(f"force/{version}"), "the refusal", every_s=0.3)  # noqa: B023

        def curve():
            return history.curve("lathe", "lathe-1", 9999)

        until(lambda: curve()[-1].age_s == lathe.seq, "the last estimate")
        assert {(each.model, each.method) for each in curve() if each.age_s} == {
            ("force/1", "model")
        }
    assert service.metric('edgelife_model_reloads_total{model="force",result="failed"}') == 4
    refusal = publish(shop, "force", failing["NaN"], "--override", "please", expect=2)
    assert "fails its trial" in refusal.stderr
    assert len(registry.versions("force")) == 6


def test_a_running_plant_follows_a_registry_in_s3(make_shop, s3_location):
    settings = {"machines": {"lathe": {"tools": {"T1": {"model": "force"}}}}, "models": s3_location}
    shop, lathe = make_shop(settings), Lathe()
    shop.run(CHAIN)
    shop.send([lathe.new_edge()])

    def estimates_by(label):
        shop.send(lathe.cut(1))
        return [each.model for s in shop.statuses().values() for each in s.estimates] == [label]

    publish(shop, "force", force_model(), "--promote")
    until(lambda: estimates_by("force/1"), "the first version", every_s=0.3)
    shop.publish("force", force_model(worn_force=300))
    until(lambda: estimates_by("force/2"), "the second version", every_s=0.3)


def test_a_plant_with_no_model_learns_one_that_beats_its_count(make_shop, turning):
    first = turning.with_lives(life for life in turning.lives if life.name not in LAST_TOOLS)
    last = turning.with_lives(life for life in turning.lives if life.name in LAST_TOOLS)
    # The count that errs least on the first lives, which no plant could better without sensors.
    count_s = np.mean([life.end_s(250) for life in first.lives if life.end_s(250)])
    counted = {"limit": "250um", "life": f"{count_s:.0f}s"}
    machines = {
        "lathe": {"tools": {"T1": counted | {"type": "turning"}}},
        "counting": {"tools": {"T1": counted}},
    }
    shop = make_shop({"machines": machines})
    service = shop.run(CHAIN)
    assert "too little data" in edgelife("retrain", shop.file).stdout

    with closing(History(shop.plant)) as history:

        def replay(dataset, machine, *options):
            """The remaining life that was estimated at each row of each life."""
            before = len(history.edges(machine, "T1", 99))
            save_dataset(dataset, file := shop.folder / "lives")
            edgelife("replay", file, "--plant", shop.file, "--machine", machine, *options)

            def curves():
                edges = history.edges(machine, "T1", 99)[::-1][before:]
                last = len(edges) == len(dataset.lives) and history.curve(machine, edges[-1].id, 1)
                if last and last[0].age_s == dataset.lives[-1].age_s[-1]:
                    return [history.curve(machine, edge.id, 9999) for edge in edges]
                return None

            return [[e for e in curve if e.age_s] for curve in until(curves, "the replay")]

        def rmse_s(curves):
            errors_s = [
                np.array([each.rul_s.likely for each in curve]) - true_rul_s(life, 250)
                for curve, life in zip(curves, last.lives, strict=True)
            ]
            return np.sqrt(np.nanmean(np.square(np.concatenate(errors_s))))

        replay(first, "lathe", "--inspect-every", "30s")
        edgelife("export", shop.file, "--type", "turning", "--out", shop.folder / "exported")
        exported = load_dataset(shop.folder / "exported")
        for ours, theirs in zip(exported.lives, first.lives, strict=True):
            np.testing.assert_array_equal(ours.values, theirs.values)

        assert "version 1 (auto) is now active" in edgelife("retrain", shop.file).stdout
        service.logged("turning/1 is loaded")
        by_model, by_count = replay(last, "lathe"), replay(last, "counting")
    assert {each.model for curve in by_model for each in curve} == {"turning/1"}
    print(f"RUL RMSE: model {rmse_s(by_model):.1f} s, count {rmse_s(by_count):.1f} s")
    assert rmse_s(by_model) <= 0.75 * rmse_s(by_count)


def test_the_gate_stops_a_model_of_shuffled_labels_until_someone_overrides_it(make_shop, turning):
    shop = make_shop({"machines": {"lathe": {"tools": {"T1": {"model": "turning"}}}}})
    seen = turning.with_lives(life for life in turning.lives if life.name not in LAST_TOOLS)
    save_dataset(turning, lives := shop.folder / "lives")
    # Each row keeps its age and label, and gets the signals of any row of any life.
    rows = np.random.default_rng(0).permutation(np.concatenate([e.values for e in seen.lives]))
    parts = np.split(rows, np.cumsum([len(life.age_s) for life in seen.lives[:-1]]))
    shuffled = seen.with_lives(
        replace(life, values=part) for life, part in zip(seen.lives, parts, strict=True)
    )
    judged = "--promote", "--data", lives, "--by", "Ana"
    registry = Registry(shop.plant.models)

    stopped = publish(shop, "turning", train_model("auto", shuffled, 250), *judged, expect=2)
    assert "does not beat the no-sensor baseline" in stopped.stderr
    edgelife("models", "promote", shop.file, "turning", "1", expect=2)
    assert registry.active("turning") is None

    publish(shop, "turning", train_model("auto", seen, 250), *judged)
    assert registry.active("turning") == "2"

    edgelife("models", "promote", shop.file, "turning", "1", "--override", "a drill", "--by", "Ben")
    listed = edgelife("models", "list", shop.file, "--json").stdout.splitlines()
    record = json.loads(listed[0])
    assert (record["active"], record["passed"]) == (True, False)
    decisions = [(each["action"], each["by"], each["why"]) for each in record["decisions"]]
    assert decisions == [("override", "Ben", "a drill")]
