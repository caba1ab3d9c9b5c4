"""A control with no connection, whose values and time a test sets."""

from xml.etree.ElementTree import fromstring

from edgelife.messages import SECOND_NS, Context, LifeCounter, NewEdge
from edgelife.plant import Machine
from edgelife_daq.control.choosing import choose
from edgelife_daq.control.items import Item
from edgelife_daq.control.link import Offer, Report
from edgelife_daq.control.memory import Memory
from edgelife_daq.control.mtconnect.link import AgentLink
from edgelife_daq.control.state import ControlState

START_NS = 1_800_000_000 * SECOND_NS
URL = "http://127.0.0.1:1"


class AnyItems:
    """A link that has whatever item is named."""

    offer = Offer("", [{}])

    def find(self, name, key):
        return Item(name, "", is_asset=name == "asset")


class Probe:
    """Stands in for an agent of which only the probe is known."""

    def __init__(self, document):
        self._document = fromstring(document)

    def devices(self):
        return self._document.findall(".//{*}Device")


class Bench:
    """Without a `probe`, each of `roles` is an item of that name. Values are set by item name."""

    def __init__(self, *roles, probe=None, memory=None, tools=None, machine_id="lathe", **control):
        control["items"] = {role: role for role in roles} | control.get("items", {})
        settings = {"control": {"url": URL} | control, "tools": tools or {}}
        self.machine = machine = Machine.model_validate(settings)
        link = AgentLink(Probe(probe), machine.control) if probe else AnyItems()
        self.chosen = choose(link, machine.control, machine)
        self.memory = memory or Memory()
        self.state = ControlState(machine_id, machine, self.memory)
        self.now_ns, self.records = START_NS, []
        items = fromstring(probe or "<a/>").iterfind(".//{*}DataItem")
        taken = {it.key for path in self.chosen.values() for r in path.roles.values() for it in r}
        self.keys = {
            it.get("name", it.get("id")): it.get("id") for it in items if it.get("id") in taken
        }

    def start(self, lost="", table=None, **values):
        self.records += self.state.resume(
            self.chosen, self._report(values, table), self.now_ns, lost
        )
        return self

    def show(self, after_s=0.0, table=None, **values):
        """One poll, `after_s` after the last."""
        self.now_ns += round(after_s * SECOND_NS)
        self.records += self.state.take(self._report(values, table), self.now_ns)
        return self

    def wait(self, seconds, poll_s=0.2):
        for _ in range(round(seconds / poll_s)):
            self.show(poll_s)
        return self

    def only(self, kind):
        return [each for each in self.records if isinstance(each, kind)]

    def context(self, path=""):
        return [each for each in self.only(Context) if each.path == path][-1]

    @property
    def changed(self):
        return [each.tool for each in self.only(NewEdge)]

    @property
    def counted(self):
        return [(each.tool, each.used, each.limit) for each in self.only(LifeCounter)]

    def seconds(self, tool, holds=lambda context: context.feeding and context.running is not False):
        """For how long, with this tool in use, the control's word was so."""
        contexts = self.only(Context)
        ends = [each.time_ns for each in contexts[1:]] + [self.now_ns]
        spans = zip(contexts, ends, strict=True)
        return sum(end - it.time_ns for it, end in spans if it.tool == tool and holds(it)) / 1e9

    def _report(self, values, table):
        texts = {
            name: None if it in (None, "UNAVAILABLE") else str(it) for name, it in values.items()
        }
        return Report([{self.keys.get(name, name): text for name, text in texts.items()}], table)
