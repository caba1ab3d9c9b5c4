"""An Okuma's recorded observations, from an agent whose answers are checked against the XSDs."""

import csv
from itertools import cycle, groupby, pairwise

import pytest

from edgelife.messages import Block, Context, Gap
from edgelife.plant import Machine
from tests.support.feeds import gathering, only
from tests.support.mtconnect_agent import mtconnect_agent
from tests.support.plants import until

# Read from the recording: its numbers, without the blanks between them.
OKUMA_TOOLS = "2206 8003 2207 2201 2202 2208 2205 2204 2206 2208 2201 2202 2208 8003"
OKUMA_PARTS = [0, 1, 2, 3, 4, 5]


def okuma_instants(folder):
    """As an agent would take them from the adapter: with feeds in millimetres a second."""
    with (folder / "okuma_observations.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if row["name"] in ("p1Fact", "p1Fcmd") and row["value"] != "UNAVAILABLE":
            row["value"] = float(row["value"]) / 60
    return [
        (instant, {row["name"]: row["value"] for row in together})
        for instant, together in groupby(rows, key=lambda row: row["timestamp"])
    ]


def changes(records, field):
    return [value for value, _ in groupby(getattr(each, field) for each in only(Context, records))]


@pytest.mark.parametrize("version", ["1.3", "2.4"])
def test_the_okumas_tool_timeline_survives_every_upset(real_data, version):
    folder = real_data / "mtconnect"
    instants = okuma_instants(folder)
    if version == "1.3":  # it has no such items
        for _, values in instants:
            values.pop("p1Fract", None)
    last = {}

    def play(start, end):
        for index in range(start, end):
            instant, values = instants[index]
            agent.observe(instant, **values)
            last.update(values)
            if index % 30 == 0:
                agent.wait_until_read()
        agent.wait_until_read()

    def at(name, value):
        return next(i for i, (_, values) in enumerate(instants) if values.get(name) == value)

    with mtconnect_agent((folder / "Devices.xml").read_bytes(), 333, version, folder) as agent:
        agent.observe(instants[0][0], **instants[0][1])
        control = {"url": agent.url, "device": "OKUMA", "poll": "2ms"}
        with gathering(Machine.model_validate({"control": control})) as records:
            play(0, at("p1ToolAssetId", "123456.2207"))
            agent.restart()
            agent.wait_until_read()

            # The change to 2201 is pushed out of the buffer before it can be read.
            change = at("p1ToolAssetId", "123456.2201")
            play(at("p1ToolAssetId", "123456.2207"), change - 300)
            with agent.lock:
                for instant, values in instants[change - 300 : change + 50]:
                    agent.observe(instant, **values)
                    last.update(values)
            agent.wait_until_read()

            play(change + 50, at("pFovr", "150"))
            agent.observe(**dict.fromkeys(last, "UNAVAILABLE"))
            agent.wait_until_read()
            agent.observe("2022-08-08T13:44:30Z", **last)
            agent.observe("2022-08-08T13:44:31Z", ppartcount=458_752)
            agent.observe("2022-08-08T13:44:32Z", ppartcount=last["ppartcount"])
            play(at("pFovr", "150"), len(instants))

    assert agent.validated > 100
    assert not agent.invalid
    expected = OKUMA_TOOLS.split()
    assert changes(records, "tool") == [*expected[:6], None, *expected[5:]]
    assert changes(records, "parts") == [*OKUMA_PARTS[:2], None, *OKUMA_PARTS[1:]]
    assert ["OUT_OF_RANGE" in gap.reason for gap in only(Gap, records)] == [True, True]

    contexts = only(Context, records)
    (blind,) = (each for each in contexts if each.tool is None)
    assert (blind.running, blind.program, blind.conditions) == (None, None, {})
    assert max(each.conditions.get("feed_mm_min", 0) for each in contexts) == pytest.approx(
        60 * max(values.get("p1Fact", 0) for _, values in instants)
    )
    assert {each.conditions.get("feed_override_pct") for each in contexts} == {None, 100, 150}
    assert all(a.time_ns <= b.time_ns for a, b in pairwise(contexts)), "the Okuma's time runs back"
    assert {block.channels for block in only(Block, records)} == {("spindle_load",)}


def test_a_machine_with_only_a_control_gets_an_estimate(make_shop):
    with mtconnect_agent() as agent:
        agent.observe(tool=4, execution="ACTIVE", rpm=900, load=3)
        machine = {"control": {"url": agent.url}, "tools": {"T4": {"life": "10min"}}}
        shop = make_shop({"machines": {"lathe": machine}})
        shop.run()
        agent.wait_until_read()
        loads = cycle([3] * 10 + [40, 41, 42, 41] * 8)

        def aged():
            agent.observe(load=next(loads))
            status = shop.statuses().get("lathe")
            return status and [each for each in status.estimates if each.age_s >= 4]

        (estimate,) = until(aged, "four seconds of cutting", every_s=0.2)
    assert estimate.edge.tool == "T4"
    assert estimate.rul_s is not None
