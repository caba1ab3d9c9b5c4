import pytest

from edgelife_daq.control.link import ShownCount
from edgelife_daq.control.opcua.sinumerik import Sinumerik

CHANNEL = {
    "State/chanStatus": 1,
    "State/actToolIdent": "ROUGH",
    "State/actTNumber": 12,
    "State/actDNumber": 1,
    "State/actFeedRateIpo": 0.2,
    "State/feedRateIpoUnit": 1,
}
TOOLS = {11: ("ROUGH", 1, 2), 12: ("ROUGH", 2, 1), 13: ("DRILL", 1, 0)}


class Variables(dict):
    """Stands in for a session."""

    def read(self, nodes):
        values = (self.get(node.removeprefix("ns=2;s=/")) for node in nodes)
        return [None if each is None else str(each) for each in values]

    def exist(self, nodes):
        return [each is not None for each in self.read(nodes)]


@pytest.fixture
def variables():
    found = Variables({f"Channel/{name}": value for name, value in CHANNEL.items()})
    found["Channel/Spindle/actSpeed"] = -1000
    for row, (internal, (name, duplo, kind)) in enumerate(TOOLS.items(), 1):
        found[f"Tool/Catalogue/toolNo[u1,{row}]"] = internal
        found[f"Tool/Catalogue/toolIdent[u1,{row}]"] = name
        found[f"Tool/Catalogue/duploNo[u1,{row}]"] = duplo
        found[f"Tool/Data/toolMon[u1,{internal}]"] = kind
        for place in range(1, 19):
            found[f"Tool/Supervision/data[u1,c{internal},{place}]"] = place
            found[f"Tool/Compensation/edgeData[u1,c{internal},{place}]"] = -0.5 * (place == 12)
    return found


def said(variables, control, role, path=0):
    nodes = [*control.nodes, *(it.key for each in control.paths for r in each.values() for it in r)]
    values = dict(zip(nodes, variables.read(nodes), strict=True))
    control.translate(values)
    return control.paths[path][role][0].text(values)


def test_a_tool_goes_by_name_duplo_and_edge_and_a_feed_by_its_unit(variables):
    control = Sinumerik(variables)
    told = [said(variables, control, role) for role in ("tool", "execution", "feed")]
    assert told == ["ROUGH/2", "ACTIVE", "200.0"]
    variables["Channel/State/actDNumber"] = 2
    assert said(variables, control, "tool") == "ROUGH/2-D2"
    assert {row.station: row.count or row.wear_offset for row in control.table()} == {
        "ROUGH": ShownCount(4, "parts", True, 6),
        "ROUGH/2": ShownCount(2 * 60, "s", True, 5 * 60),
        "ROUGH/2-D2": ShownCount(11 * 60, "s", True, 14 * 60),
        "DRILL": 0.5,
    }


def test_a_second_channel_is_a_second_path(variables):
    variables |= {f"Channel/{name}[u2]": value for name, value in CHANNEL.items()}
    variables |= {"Channel/State/actToolIdent[u2]": "DRILL", "Channel/State/actTNumber[u2]": 13}
    control = Sinumerik(variables)
    assert [said(variables, control, "tool", path) for path in (0, 1)] == ["ROUGH/2", "DRILL"]
