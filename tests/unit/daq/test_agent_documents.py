import random
import re
from xml.etree.ElementTree import fromstring

import httpx
import pytest

from edgelife import wire
from edgelife.messages import SECOND_NS
from edgelife.plant.sources import Control
from edgelife.topics import SIGNALS
from edgelife_daq.mtconnect import agent as client
from edgelife_daq.mtconnect.agent import Agent, AgentError
from edgelife_daq.mtconnect.items import MismatchError, choose_items
from edgelife_daq.mtconnect.state import ControlState
from tests.support import mtconnect_agent as served

CONTROL = Control(url="http://lathe", items={"new_edge": "indexed"})
ODD = [b"", b"-1", b"0", b"9" * 300, b"1e999", b"NaN", b"UNAVAILABLE", b"&#10;", b"\xff", b"<a/>"]


def valid_answers():
    """To a probe, a current and a sample request."""
    agent = served.Agent(served.LATHE, 333, "2.4", None)
    agent.observe(tool=4, execution="ACTIVE", rpm=900, load=12, feed=2, parts=7, indexed=1)
    current = agent.answer("/current")[1]
    agent.observe(indexed=2, tool=5, asset="B", load=30, parts=8)
    return [served.LATHE, current, agent.answer("/sample?from=8&count=99")[1]]


@pytest.fixture
def answering():
    """An agent's client, and the list that its answers are taken from."""
    answers, agent = [], Agent(CONTROL.url, None)
    agent.close()
    agent._http = httpx.Client(
        base_url=CONTROL.url,
        transport=httpx.MockTransport(lambda _: httpx.Response(200, content=[answers.pop(0)])),
    )
    return agent, answers


def mutated(document, chance):
    pattern = chance.choice([rb'(?<==")[^"]*', rb"(?<=>)[^<]+", rb"<[^>]*>", rb"\w+", rb"."])
    start, end = chance.choice([each.span() for each in re.finditer(pattern, document)] or [(0, 0)])
    other = chance.choice([*ODD, document[start:end] * 3, chance.randbytes(2)])
    return document[:start] + other + document[end:]


def test_a_damaged_answer_is_refused_or_gives_valid_records(answering):
    (agent, answers), valid, chance, taken = answering, valid_answers(), random.Random(0), 0
    for _ in range(3000):
        answers[:] = valid
        for index in chance.choices(range(3), k=chance.randint(1, 2)):
            answers[index] = mutated(answers[index], chance)
        try:
            state = ControlState("lathe", choose_items(agent.devices(), CONTROL, True))
            records = [*state.resume(page := agent.current(), SECOND_NS)]
            records += state.take(agent.after(page), 2 * SECOND_NS)
        except (AgentError, MismatchError):
            continue
        taken += 1
        for record in records:
            wire.decode(SIGNALS, wire.encode(record))
    assert 300 < taken < 3000


@pytest.mark.parametrize(
    ("was", "now", "reason"),
    [
        (b'deviceModelChangeTime="2024', b'deviceModelChangeTime="2025', "devices changed"),
        (b'nextSequence="13"', b'nextSequence="2"', "went back"),
        (b'sequence="8"', b'sequence="%d"' % 2**64, "sequence number"),
        (b"<Streams>", b"<Streams>" + b"<a>" * 100, "over 100 elements"),
        (b"<Streams>", b'<Streams xmlns="%s">' % (b"x" * 999), "not an MTConnect document"),
    ],
    ids=range(5),
)
def test_a_page_that_cannot_follow_the_last_is_refused(answering, monkeypatch, was, now, reason):
    monkeypatch.setattr(client, "MAX_ELEMENTS", 100)
    (agent, answers), (_, current, sample) = answering, valid_answers()
    answers += current, sample.replace(was, now)
    with pytest.raises(AgentError, match=reason):
        agent.after(agent.current())


def test_an_agent_that_does_not_move_on_gives_nothing_to_hurry_for(answering):
    (agent, answers), (_, current, sample) = answering, valid_answers()
    answers += current, sample.replace(b'nextSequence="13"', b'nextSequence="8"')
    assert not agent.after(agent.current()).observations


def test_a_series_or_a_statistic_is_not_taken_for_the_present_value():
    others = b"""<DataItem id="peak" type="LOAD" category="SAMPLE" statistic="MAXIMUM"/>
    <DataItem id="wave" type="LOAD" category="SAMPLE" representation="TIME_SERIES"/>"""
    probe = served.LATHE.replace(b'<DataItem id="load"', others + b'<DataItem id="load"')
    devices = fromstring(probe).findall(".//{*}Device")
    assert choose_items(devices, CONTROL, True).channels == {"spindle_load": ["load"]}
    with pytest.raises(MismatchError, match="'wave' is a TIME_SERIES"):
        choose_items(devices, Control(url=CONTROL.url, channels={"load": "wave"}), True)
