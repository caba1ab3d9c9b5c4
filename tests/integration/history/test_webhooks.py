import asyncio
import threading
from contextlib import ExitStack, closing

import pytest
from prometheus_client import REGISTRY

from edgelife.errors import UserError
from edgelife_history.chores import chores
from edgelife_history.delivering import outbox
from edgelife_history.store import History
from tests.support.past import Past, plant_in
from tests.support.receiver import SECRET, Receiver


@pytest.fixture
def hooked(tmp_path, history_settings, monkeypatch):
    """Gives a history with a webhook for each receiver, and a past in which an edge has cut."""
    monkeypatch.setenv("HOOK_SECRET", SECRET)

    def hook(receivers, **settings):
        webhooks = {
            name: {"url": stack.enter_context(closing(each)).url, "secret": "${HOOK_SECRET}"}
            | settings
            for name, each in receivers.items()
        }
        plant = plant_in(tmp_path, history=history_settings | {"webhooks": webhooks})
        past = Past(plant)
        past.change("a")
        past.cut(1)
        return stack.enter_context(closing(History(plant))), plant, past

    with ExitStack() as stack:
        yield hook


def run_chores(history, plant, until, replicas=1):
    async def run():
        tasks = [asyncio.create_task(chores(history, plant)) for _ in range(replicas)]
        async with asyncio.timeout(60):
            while not until():
                for ended in (await asyncio.wait(tasks, timeout=0.05))[0]:
                    ended.result()

    asyncio.run(run())


def test_by_default_only_live_alarms_that_call_for_work_are_sent(hooked):
    history, plant, past = hooked({"mes": (mes := Receiver().open())})
    past.alarm("breakage", replay=True)
    past.alarm("edge_changed")
    past.alarm("change_now", "acknowledged")
    past.alarm("change_now")
    history.write(past.records * 2, {})
    run_chores(history, plant, lambda: not outbox.backlog(history.database, "mes")[0], replicas=2)
    history.write(past.records, {})
    assert mes.taken() == ["a/change_now/raised"]
    assert outbox.listing(history.database, 10, delivered_too=False) == []


def test_a_refused_event_is_retried_under_its_id_and_holds_up_only_its_own_alarm(hooked, caplog):
    refusals = [500]
    mes = Receiver(lambda e: refusals.pop() if refusals and "breakage" in e["type"] else 200)
    history, plant, past = hooked({"picky": mes.open()}, events=["*"], replays=True)
    past.alarm("breakage")
    past.alarm("breakage", "cleared")
    past.alarm("change_now", replay=True)
    history.write(past.records, {})
    run_chores(history, plant, until=lambda: len(mes.taken()) == 3)

    assert mes.taken() == ["a/change_now/raised", "a/breakage/raised", "a/breakage/cleared"]
    assert (len(mes.posts), len({post[0] for post in mes.posts})) == (4, 3)
    assert "webhook picky: the answer was HTTP 500" in caplog.text
    labels = {"webhook": "picky", "result": "failed"}
    assert REGISTRY.get_sample_value("edgelife_webhook_attempts_total", labels) >= 1


def test_a_slow_receiver_holds_up_no_other(hooked):
    release = threading.Event()
    slow, quick = Receiver(lambda _: release.wait(60) and 204).open(), Receiver().open()
    history, plant, past = hooked({"slow": slow, "quick": quick})
    for number in range(20):
        past.change(f"edge{number}")
        past.cut(1)
        past.alarm()
    history.write(past.records, {})
    run_chores(history, plant, until=lambda: len(quick.taken()) == 20)
    assert slow.taken() == []
    release.set()


def test_a_weak_secret_stops_the_service_with_the_cure(hooked, monkeypatch):
    history, plant, _ = hooked({"mes": Receiver()})
    monkeypatch.setenv("HOOK_SECRET", "hunter2")
    with pytest.raises(UserError, match=r"webhooks\.mes\.secret.*openssl rand") as refusal:
        run_chores(history, plant, until=lambda: False)
    assert "hunter2" not in str(refusal.value)
