import socket
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgelife import wire
from edgelife.errors import UserError
from edgelife.messages import SECOND_NS, Block, Context, Gap, NewEdge
from edgelife.plant import Machine
from edgelife.plant.sources import Control
from edgelife.topics import SIGNALS
from edgelife_daq.mtconnect import agent as client
from edgelife_daq.mtconnect import feed, state
from edgelife_daq.mtconnect.agent import Agent, AgentError, Observation, Page
from edgelife_daq.mtconnect.cleaning import PartCounter, ToolInUse
from edgelife_daq.mtconnect.items import Items
from edgelife_daq.mtconnect.state import ControlState
from tests.support.feeds import gathering, only
from tests.support.mtconnect_agent import mtconnect_agent

ROLES = ["tool", "sister", "execution", "program", "parts", "feed", "new_edge"]
ITEMS = Items({role: role for role in ROLES}, ["main", "live"], {"load": ["load"]}, 60)


@pytest.fixture
def agent():
    with mtconnect_agent() as agent:
        agent.observe(tool=4, execution="ACTIVE", rpm=900, asked=5, load=12, zload=80, feed=2)
        yield agent


def following(agent, **control):
    control |= {"url": agent.url, "poll": "5ms"}
    return gathering(Machine.model_validate({"control": control}))


def told(*steps, **options):
    """The records for a snapshot, then for pages of changes half a second apart."""
    control, records = ControlState("lathe", ITEMS, **options), []
    for index, values in enumerate(steps):
        page = Page([Observation(index, *each, "") for each in values.items()], "1", 0, 0, 9)
        take = control.take if index else control.resume
        records += take(page, SECOND_NS + index * SECOND_NS // 2)
    return records


@pytest.mark.parametrize(
    ("seen", "tools"),
    [
        ([("4", None), ("", None), ("0", None), ("4", None), ("5", None)], "4 4 4 4 5"),
        ([("4", "9.4"), ("", ""), ("5", ""), ("5", "9.5")], "4 4 4 5"),
        ([("4", "A"), ("5", "A"), ("5", "B"), ("5", "C"), ("4", "C")], "4/A 4/A 5/B 5/B 4/C"),
        ([("4", "A"), ("4", "B"), ("4", "B"), ("4", "B")], "4/A 4/A 4/A 4/B"),
        ([("4", "A"), ("4", ""), ("4", ""), ("4", ""), ("4", "A")], "4/A 4/A 4/A 4/A 4/A"),
        ([("4", "A"), ("5", ""), ("5", ""), ("5", "")], "4/A 4/A 4/A 5"),
        ([("4", "A"), (None, None), ("", ""), ("4", "A")], "4/A None None 4/A"),
    ],
)
def test_a_tool_is_named_with_no_blanks_and_no_phantom_sisters(seen, tools):
    in_use = ToolInUse()
    named = [in_use.update(*pair, index * SECOND_NS // 2) for index, pair in enumerate(seen)]
    assert " ".join(map(str, named)) == tools


@pytest.mark.parametrize(
    ("readings", "parts"),
    [
        ([7, 8, 12], [7, 8, 12]),
        ([7, 400_007, 7, 8], [7, 7, 7, 8]),
        ([7, 400_007, 8], [7, 7, 8]),
        ([7, 0, 7, 8], [7, 7, 7, 8]),
        ([7, 0, 1, 2], [7, 7, 8, 9]),
        ([7, None, -1, 9], [7, None, None, 9]),
    ],
)
def test_only_parts_that_were_made_are_counted(readings, parts):
    counter = PartCounter()
    assert [counter.update(reading) for reading in readings] == parts


@pytest.mark.parametrize(
    ("values", "running"),
    [
        ({"execution": "ACTIVE", "main": "0", "live": "-800"}, True),
        ({"execution": "ACTIVE", "main": "0", "live": "0"}, False),
        ({"execution": "ACTIVE", "main": "0", "live": None}, True),
        ({"execution": "FEED_HOLD", "main": "900"}, False),
        ({"execution": None, "main": "900"}, None),
    ],
)
def test_the_machine_is_stopped_only_when_the_control_says_so(values, running):
    assert told(values)[0].running is running


@pytest.mark.parametrize(("before", "running"), [("READY", False), ("ACTIVE", None)])
def test_only_a_stopped_machine_is_taken_to_be_switched_off(before, running):
    steps = {"execution": before}, {"execution": None}
    assert told(*steps, off_when_unavailable=True)[-1].running is running
    assert told(*steps)[-1].running is None


@pytest.mark.parametrize("sign", [{"main": "900"}, {"load": "30"}])
def test_a_control_that_shows_work_but_no_state_is_not_switched_off(sign):
    assert told({}, sign, off_when_unavailable=True)[-1].running is None


def test_by_default_a_night_switched_off_ages_no_edge(agent):
    agent.observe(execution="READY")
    with following(agent) as records:
        agent.wait_until_read()
        agent.observe(**dict.fromkeys(["tool", "execution", "rpm", "load"], "UNAVAILABLE"))
        records.until(lambda: only(Context, records)[-1].tool is None)
    assert only(Context, records)[-1].running is False


def test_load_is_held_until_it_changes_and_stops_when_unavailable():
    steps = [{"load": "10"}, {}, {"load": "30"}, {"load": None}, {}, {"load": "5"}, {}]
    blocks = only(Block, told(*steps))
    assert [block.samples.tolist() for block in blocks] == [[[v] * 5] for v in (10, 10, 30, 5)]
    assert [block.first for block in blocks] == [0, 5, 10, 0]
    assert [block.time_ns / SECOND_NS for block in blocks] == [1, 1.5, 2, 3.5]


def test_a_pulse_or_a_count_declares_one_new_edge():
    marks = ["3", "3", "4", None, "4", "0", "1", "0"]
    edges = only(NewEdge, told(*({"tool": "7", "new_edge": mark} for mark in marks)))
    assert [(edge.tool, edge.id) for edge in edges] == [("7", "control-1-2"), ("7", "control-1-6")]


def test_the_end_of_a_pulse_in_words_renews_no_other_tool():
    steps = {"tool": "7", "new_edge": "OFF"}, {"new_edge": "ON"}, {"tool": "8", "new_edge": "OFF"}
    assert [edge.tool for edge in only(NewEdge, told(*steps))] == ["7"]


def test_a_change_made_unwatched_does_not_renew_the_tool_that_is_in_use_afterwards():
    seen = [("7", "1"), (None, None), ("8", "2"), ("9", "3")]
    records = told(*({"tool": tool, "new_edge": mark} for tool, mark in seen))
    assert [edge.tool for edge in only(NewEdge, records)] == ["9"]


VALUES = st.sampled_from([None, "", "0", "4", "-3", "nan", "1e400", "1e17", "ACTIVE", "x" * 500])


@given(st.lists(st.dictionaries(st.sampled_from([*ROLES, "main", "load"]), VALUES), min_size=1))
def test_whatever_the_control_says_the_records_are_valid_and_in_order(steps):
    records = told(*steps)
    for record in records:
        wire.decode(SIGNALS, wire.encode(record))
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(records))
    parts = [each.parts for each in only(Context, records) if each.parts is not None]
    assert parts == sorted(parts)


def test_a_machine_with_only_a_control_gets_its_spindles_load(agent):
    with following(agent) as records:
        records.until(lambda: only(Block, records))
    assert records[0].conditions == {"speed_rpm": 900, "feed_mm_min": 120}
    assert np.all(only(Block, records)[0].samples == 12)


def test_a_restart_is_noticed_even_where_the_sequence_still_fits(agent):
    with following(agent) as records:
        agent.wait_until_read()
        with agent.lock:
            agent.observe(tool=5)
            agent.restart()
        agent.wait_until_read()
    assert [gap.reason for gap in only(Gap, records)] == ["the agent restarted"]
    assert only(Context, records)[-1].tool == "5"


def test_in_an_outage_nothing_is_claimed_and_no_new_edge_is_missed(agent, monkeypatch):
    monkeypatch.setattr(state, "HOLD_NS", SECOND_NS // 2)
    monkeypatch.setattr(feed, "RETRY_AFTER_S", 0.02)
    agent.observe(indexed=1)
    with following(agent, items={"new_edge": "indexed"}) as records:
        agent.wait_until_read()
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
    with pytest.raises(AgentError, match=reason):
        Agent(agent.url, None).current()


def test_an_agent_that_is_not_listening_says_so():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(AgentError, match="no answer"):
            Agent(f"http://127.0.0.1:{closed.getsockname()[1]}", None).devices()


@pytest.mark.parametrize("tail", ["", "/", "/current", "/sample?from=1", "/probe/"])
def test_the_page_that_was_pasted_gives_the_agents_address(tail):
    assert Control(url=f"http://lathe:5000{tail}").url == "http://lathe:5000"
