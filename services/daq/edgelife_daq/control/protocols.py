"""Opens a link with the adapter that `PROTOCOLS` names for an address."""

from importlib import import_module

from edgelife.plant.control import PROTOCOLS, Control
from edgelife_daq.control.link import Link


def connect(control: Control) -> Link:
    """An adapter is imported only when it is used, since it may need an extra."""
    adapter = import_module(f"edgelife_daq.control.{PROTOCOLS[control.scheme]}.link")
    link: Link = adapter.connect(control)
    return link
