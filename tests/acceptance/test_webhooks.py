"""Work orders reach the plant's MES through an outage and a crash."""

import os
from contextlib import closing

import pytest

from edgelife_history.delivering import outbox
from edgelife_history.store import History
from tests.support.command_line import edgelife
from tests.support.floor import Lathe
from tests.support.plants import until
from tests.support.receiver import SECRET, Receiver


@pytest.mark.parametrize(
    ("on_kafka", "history_settings"),
    [(False, "sqlite"), (True, "postgresql")],
    ids=["one_process_sqlite", "kafka_postgresql"],
    indirect=True,
)
def test_each_event_arrives_under_one_id_though_receiver_and_history_were_down(
    make_shop, on_kafka, history_settings
):
    with closing(Receiver()) as mes:
        webhook = {"url": mes.url, "secret": "${MES_SECRET}", "events": ["change_*"]}
        tools = {"T1": {"life": "20s"}}
        live = {"source": {"kind": "simulator"}, "silent_after": "1d", "tools": tools}
        settings = {
            "machines": {"lathe": live, "replayed": {"tools": tools}},
            "history": history_settings | {"webhooks": {"mes": webhook}},
        }
        shop = make_shop(settings, on_kafka)
        lathes = [Lathe(name) for name in settings["machines"]]

        def start_history():
            stages = "history" if on_kafka else "inference,rul,history"
            return shop.run(stages, env=os.environ | {"MES_SECRET": SECRET})

        def wear_out_an_edge():
            shop.send([record for each in lathes for record in [each.new_edge(), *each.cut(25)]])

        if on_kafka:
            shop.run("inference,rul")
        service = start_history()
        wear_out_an_edge()
        service.logged("webhook mes: ConnectError")
        assert service.metric('edgelife_webhook_attempts_total{result="failed"') > 0
        service.kill()
        assert "attempts: ConnectError" in edgelife("deliveries", shop.file).stdout

        wear_out_an_edge()
        start_history().logged("webhook mes: ConnectError")
        mes.open()
        with closing(History(shop.plant)) as history:

            def events(machine):
                return [e for e in history.events(machine, 99) if e.kind.startswith("change_")]

            def worn_out(machine):
                return sum((e.kind, e.action) == ("change_now", "raised") for e in events(machine))

            until(lambda: worn_out("lathe") == worn_out("replayed") == 2, "every alarm")
            until(lambda: not outbox.backlog(history.database, "mes")[0], "every delivery")
            assert set(mes.taken()) == {event.id for event in events("lathe")}

    assert not any(event["data"]["replay"] for _, event, _ in mes.posts)
    pairs = {(message_id, event["id"]) for message_id, event, _ in mes.posts}
    assert len(pairs) == len(set(mes.taken())) == len({message_id for message_id, _ in pairs})
