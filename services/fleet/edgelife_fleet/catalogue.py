"""The catalogue as history has it, and the plant file's for a machine that has yet to speak."""

from edgelife.archive import Archive
from edgelife.messages import Listing, ToolSettings
from edgelife.plant import Plant
from edgelife.tooling.catalogue import settings_of
from edgelife.tooling.ids import station_of
from edgelife_fleet.searching import by_number


def catalogue(archive: Archive, plant: Plant, only: str | None) -> list[tuple[str, Listing]]:
    """Each machine's name beside each of its tools, in the order of their numbers."""
    stored, rows = archive.catalogue(only), []
    for name in [only] if only else list(plant.machines):
        tools = plant.machines[name].tools
        listings = stored.get(name) or [Listing(each, settings_of(tools[each])) for each in tools]
        rows += [(name, each) for each in sorted(listings, key=lambda each: by_number(each.tool))]
    return rows


def settings_now(archive: Archive, plant: Plant, machine: str, tool: str) -> ToolSettings:
    """A sister that is not listed has its station's."""
    listed = {each.tool: each.settings for _, each in catalogue(archive, plant, machine)}
    return listed.get(tool) or listed.get(station_of(tool)) or ToolSettings()
