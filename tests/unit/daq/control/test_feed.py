import socket

import numpy as np
import pytest

from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Block, Context, Gap, NewEdge
from edgelife.plant import Machine
from edgelife.plant.control import Control
from edgelife_daq.control import feed
from edgelife_daq.control.link import LinkError
from edgelife_daq.control.mtconnect import agent as client
from edgelife_daq.control.mtconnect.agent import Agent
from tests.support.feeds import gathering, only
from tests.support.mtconnect_agent import mtconnect_agent


@pytest.fixture
def agent():
    with mtconnect_agent() as agent:
        agent.observe(tool=4, execution="ACTIVE", rpm=900, asked=5, load=12, zload=80, feed=2)
        yield agent


def following(agent, **control):
    control |= {"url": agent.url, "poll": "5ms"}
    return gathering(Machine.model_validate({"control": control}))


def test_by_default_a_night_switched_off_ages_no_edge(agent):
    agent.observe(execution="READY")
    with following(agent) as records:
        records.until(lambda: records)
        agent.observe(**dict.fromkeys(["tool", "execution", "rpm", "load"], "UNAVAILABLE"))
        records.until(lambda: only(Context, records)[-1].tool is None)
    assert only(Context, records)[-1].running is False


def test_a_machine_with_only_a_control_gets_its_spindles_load(agent):
    with following(agent) as records:
        records.until(lambda: only(Block, records))
    assert records[0].conditions == {"speed_rpm": 900, "feed_mm_min": 120}
    assert np.all(only(Block, records)[0].samples == 12)


def test_a_restart_is_noticed_even_where_the_sequence_still_fits(agent):
    with following(agent) as records:
        records.until(lambda: records)
        with agent.lock:
            agent.observe(tool=5)
            agent.restart()
        agent.wait_until_read()
    assert [gap.reason for gap in only(Gap, records)] == ["the agent restarted"]
    assert only(Context, records)[-1].tool == "5"


def test_in_an_outage_nothing_is_claimed_and_no_new_edge_is_missed(agent, monkeypatch):
    monkeypatch.setattr(feed, "HOLD_NS", SECOND_NS // 2)
    monkeypatch.setattr(feed, "RETRY_AFTER_S", 0.02)
    agent.observe(indexed=1)
    with following(agent, items={"new_edge": "indexed"}) as records:
        records.until(lambda: records)
        agent.raw = b"Bad gateway"
        agent.observe(indexed=2)
        records.until(lambda: only(Context, records)[-1].tool is None)
        agent.raw = None
        agent.wait_until_read()
    assert [edge.tool for edge in only(NewEdge, records)] == ["4"]
    assert any("not XML" in gap.reason for gap in only(Gap, records))


@pytest.mark.parametrize(
    ("control", "advice"),
    [({"device": "Mill"}, "one of the agent's: Lathe"), ({"items": {"tool": "tol"}}, "'tool'")],
)
def test_a_name_that_the_agent_lacks_is_the_users_to_mend(agent, control, advice):
    with pytest.raises(UserError, match=advice), following(agent, **control) as records:
        records.until(lambda: False)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"", "not XML"),
        (b'<?xml version="1.0" encoding="nope"?><a/>', "not XML"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        (b"<html/>", "not an MTConnect document"),
        (b"<MTConnectStreams/>", "lacks a header"),
        (b"<MTConnectError><Errors><OutOfRange/></Errors></MTConnectError>", "OutOfRange"),
        (b"<a>" + b" " * 20_000, "over 10000 bytes"),
    ],
    ids=range(7),
)
def test_an_answer_that_is_no_use_says_why(agent, monkeypatch, answer, reason):
    monkeypatch.setattr(client, "MAX_DOCUMENT_BYTES", 10_000)
    agent.raw = answer
    with pytest.raises(LinkError, match=reason):
        Agent(Control(url=agent.url)).current()


def test_an_agent_that_is_not_listening_says_so():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(LinkError, match="no answer"):
            Agent(Control(url=f"http://127.0.0.1:{closed.getsockname()[1]}")).devices()


@pytest.mark.parametrize("tail", ["", "/", "/current", "/sample?from=1", "/probe/"])
def test_the_page_that_was_pasted_gives_the_agents_address(tail):
    assert Control(url=f"http://lathe:5000{tail}").url == "http://lathe:5000"
