"""The daq service with its spool and recorder, with a broker and without."""

from contextlib import closing

from deploy.kafka.local import free_ports
from edgelife import topics, wire
from edgelife.host.spool import Spool
from edgelife.messages import Block
from edgelife.numbering import Seen
from tests.support.command_line import edgelife
from tests.support.plants import until


def test_with_the_broker_down_and_daq_killed_everything_spooled_arrives_once(make_shop, kafka):
    lathe = {"source": {"kind": "simulator", "speed": 20}, "channels": {"force": {"rate": 500}}}
    nowhere = {"brokers": f"127.0.0.1:{free_ports(1)[0]}", "partitions": 2}
    shop = make_shop({"machines": {"lathe": lathe}, "kafka": nowhere})
    for _ in range(2):
        daq = shop.run("daq")
        daq.logged("forwarder is waiting")
        until(lambda d=daq: d.metric("edgelife_records_written_total") > 100, "blocks to spool")
        daq.kill()
    with closing(Spool(shop.plant.state)) as spool:
        spooled = [parcel.payload for _, parcel in spool.read(0)]

    shop.settings["kafka"]["brokers"] = kafka.brokers
    lathe["source"]["duration"] = "1s"
    shop.save()
    shop.run("daq", "--until-done").wait()
    arrived = shop.records(topics.SIGNALS)
    assert sum(isinstance(each, Block) for each in arrived) > 150
    assert [wire.encode(each) for each in arrived[: len(spooled)]] == spooled
    seen = Seen()
    assert all(seen.is_new(each.seq) for each in arrived)


def test_an_alarm_is_recorded_and_check_reaches_the_broker_and_database(
    make_shop, on_kafka, postgres
):
    lathe = {
        "source": {"kind": "simulator", "speed": 10, "life": "20s"},
        "channels": {"force": {"kind": "force", "rate": 500}},
        "record": {},
        "tools": {"T1": {"life": "15s"}},
    }
    history = {"url": postgres.new_database()}
    shop = make_shop({"machines": {"lathe": lathe}, "history": history}, on_kafka)
    checked = edgelife("check", shop.file, "--seconds", "0.5").stdout
    assert "postgresql" in checked
    assert not on_kafka or shop.plant.kafka.brokers in checked

    for stages in ["daq,features", "inference,rul"] if on_kafka else ["daq,rul"]:
        shop.run(stages)
    until(lambda: list(shop.plant.state.rglob("*change_*.tdms")), "a recording of the alarm")
