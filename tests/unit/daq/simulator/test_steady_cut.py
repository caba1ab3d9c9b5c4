import threading
import time
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife import wire
from edgelife.messages import SECOND_NS, Block, Context, NewEdge, Watermark
from edgelife.messages.signals import BLOCK_BYTES
from edgelife.plant import Machine
from edgelife.topics import SIGNALS
from edgelife_daq.simulator import moves, simulate, true_wear_um
from edgelife_daq.sources import feeds_for
from tests.support.feeds import only

START_NS = 1_700_000_000 * SECOND_NS


def simulated(channels=None, tools=None, **source):
    settings = {"channels": channels or {}, "tools": tools or {}}
    return Machine.model_validate({"source": {"kind": "simulator", **source}, **settings})


def run(machine, name="lathe"):
    return list(simulate(name, machine, START_NS))


def signal(records, channel):
    blocks = [block for block in only(Block, records) if channel in block.channels]
    return np.concatenate([block.samples[block.channels.index(channel)] for block in blocks])


def test_a_fixed_start_repeats_every_byte_and_machines_differ():
    machine = simulated(duration="20s", start="2024-05-01T06:00:00Z", speed="flat_out")

    def sent(name):
        (feed,) = feeds_for(name, machine)
        return list(feed(threading.Event()))

    assert [wire.encode(r) for r in sent("a")] == [wire.encode(r) for r in sent("a")]
    assert not np.array_equal(signal(sent("a"), "force_x"), signal(sent("b"), "force_x"))
    assert all(wire.decode(SIGNALS, wire.encode(record)) == record for record in sent("a"))


@given(st.lists(st.floats(0.5, 3000), min_size=1, max_size=3, unique=True))
def test_every_task_is_sampled_without_holes_in_time_order(rates_hz):
    channels = {f"ch{index}": {"rate": rate} for index, rate in enumerate(rates_hz)}
    records = run(simulated(channels, duration="3s", cut="0.73s", air="0.31s", life="1s"))

    assert records[-1] == Watermark("lathe", 0, START_NS + 3 * SECOND_NS, final=True)
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(records))
    for name, rate_hz in zip(channels, rates_hz, strict=True):
        blocks = [block for block in only(Block, records) if name in block.channels]
        assert all(b.first == a.first + a.samples.shape[1] for a, b in pairwise(blocks))
        assert len(signal(blocks, name)) == pytest.approx(3 * rate_hz, abs=1)


def test_the_fastest_rigs_stay_under_the_block_size():
    channels = {f"ch{index}": {"rate": "1MHz", "kind": "force"} for index in range(7)}
    blocks = only(Block, run(simulated(channels, duration="0.3s", air="0.1s")))
    assert max(block.data.nbytes for block in blocks) <= BLOCK_BYTES


def test_wear_runs_in_then_steadies_then_steepens_to_the_limit():
    edge = next(moves("lathe", simulated(tools={"T1": {"limit": "0.3mm"}}), START_NS)).edge
    rises = np.diff([edge.wear_um(tenth / 10) for tenth in range(11)])
    assert rises[0] > 2 * rises[3] < 2 * rises[-1] / 1.5
    assert rises.sum() == pytest.approx(300)


def test_each_tool_starts_new_and_is_changed_somewhat_past_its_limit():
    tools = {"T1": {"limit": "200um"}, "T2": {"limit": "300um"}}
    machine = simulated(
        {"f": {"rate": 10}}, tools, life="100s", cut="5s", duration="1h", block="5s"
    )
    records = run(machine)
    edges = only(NewEdge, records)

    assert [(e.tool, e.time_ns) for e in edges[:2]] == [("T1", START_NS), ("T2", START_NS)]
    assert len({edge.id for edge in edges}) == len(edges) > 12
    final_um = true_wear_um("lathe", machine, START_NS, [edge.time_ns for edge in edges[2:]])
    for edge, wear_um in zip(edges[2:], final_um, strict=True):
        assert 1 < wear_um / machine.tool(edge.tool).limit_um < 1.5
    assert len({round(wear_um) for wear_um in final_um}) > 6
    parts = [context.parts for context in only(Context, records)]
    assert set(np.diff(parts)) == {0, 1}


def test_force_is_absent_in_air_and_grows_with_wear_and_feed():
    def force(**source):
        records = run(simulated(life="60s", scatter=0, duration="84s", **source))
        return signal(records, "force_y").reshape(84, -1).mean(axis=1)

    usual = force()
    assert abs(usual[:4]).max() < 1
    assert usual[4] < 0.9 * usual[5], "the edge enters the work gradually"
    assert usual[82] > 1.3 * usual[5]
    assert force(feed_overrides=[150])[5] > 1.25 * usual[5]


def test_a_mill_beats_at_its_tooth_passing_rate():
    records = run(simulated(process="milling", duration="7s"))
    spectrum = abs(np.fft.rfft(signal(records, "vibration")[-2000:]))
    assert spectrum.argmax() == 4 * only(Context, records)[0].conditions["speed_rpm"] / 60


def test_a_head_start_is_caught_up_and_nothing_comes_before_its_time():
    (feed,) = feeds_for("lathe", simulated(head_start="60s"))
    began_ns, stop = time.time_ns(), threading.Event()
    records = feed(stop)
    assert next(records).time_ns < began_ns - 30 * SECOND_NS
    for block in only(Block, islice(records, 612)):
        assert block.end_ns <= time.time_ns() + 1_000_000
    assert block.end_ns > began_ns
    stop.set()
    assert not list(records)
