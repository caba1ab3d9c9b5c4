"""Finds, among a device's data items, those that matter to tool life."""

from dataclasses import dataclass
from difflib import get_close_matches
from xml.etree.ElementTree import Element

from edgelife.plant.sources import Control

SPINDLE_LOAD = "spindle_load"

# Types with their subtypes, best first. The later ones are those of older agents.
_USUAL = {
    "tool": ["TOOL_NUMBER", "TOOL_ID", "TOOL_GROUP", "TOOL_ASSET_ID"],
    "sister": ["TOOL_ASSET_ID"],
    "execution": ["EXECUTION"],
    "program": ["PROGRAM MAIN", "PROGRAM", "PROGRAM ACTIVE"],
    "parts": ["PART_COUNT ALL", "PART_COUNT", "PART_COUNT GOOD"],
    "speed": ["ROTARY_VELOCITY ACTUAL", "ROTARY_VELOCITY", "SPINDLE_SPEED ACTUAL", "SPINDLE_SPEED"],
    "feed": ["PATH_FEEDRATE ACTUAL", "PATH_FEEDRATE"],
    "feed_override": [
        "PATH_FEEDRATE_OVERRIDE PROGRAMMED",
        "PATH_FEEDRATE_OVERRIDE",
        "PATH_FEEDRATE OVERRIDE",
    ],
}
_MM_MIN = {
    "MILLIMETER/SECOND": 60,
    "MILLIMETER/MINUTE": 1,
    "INCH/SECOND": 1524,
    "INCH/MINUTE": 25.4,
}


class MismatchError(Exception):
    """The plant file names something that the agent does not have."""


@dataclass(frozen=True, slots=True)
class Items:
    """Data items' ids."""

    roles: dict[str, str]
    """By the fields of `ControlItems`. A role that the device cannot fill is absent."""
    speeds: list[str]
    """Every spindle's: a mill-turn cuts with whichever turns."""
    channels: dict[str, list[str]]
    """A channel is the highest of its items."""
    feed_to_mm_min: float | None


def choose_items(devices: list[Element], control: Control, needs_load: bool) -> Items:
    device = _device(devices, control.device)
    items = _values(device.findall(".//{*}DataItem"))
    usual = {role: _of_type(items, types) for role, types in _USUAL.items()}
    named = {role: [_named(items, name)] for role, name in control.items if name}
    found = {role: choices for role, choices in (usual | named).items() if choices}

    channels = {channel: [_named(items, name)] for channel, name in control.channels.items()}
    if needs_load and not channels and (loads := _spindle_loads(device, found.get("speed", []))):
        channels = {SPINDLE_LOAD: loads}
    feed_units = found["feed"][0].get("units", "MILLIMETER/SECOND") if "feed" in found else ""
    return Items(
        roles={role: _ids(choices)[0] for role, choices in found.items()},
        speeds=_ids(found.get("speed", [])),
        channels={channel: _ids(choices) for channel, choices in channels.items()},
        feed_to_mm_min=_MM_MIN.get(feed_units),
    )


def _device(devices: list[Element], wanted: str | None) -> Element:
    matches = [each for each in devices if wanted in (None, each.get("name"), each.get("uuid"))]
    if len(matches) != 1:
        names = ", ".join(each.get("name", "") for each in devices)[:500]
        raise MismatchError(f"set `device` to one of the agent's: {names or 'it has none'}")
    return matches[0]


def _values(items: list[Element]) -> list[Element]:
    """A condition may share a value's type, but says only normal, warning or fault."""
    return [item for item in items if item.get("id") and item.get("category") != "CONDITION"]


def _of_type(items: list[Element], types: list[str]) -> list[Element]:
    """A statistic, such as the highest load so far, serves only where there is nothing else."""
    typed = [(f"{item.get('type')} {item.get('subType', '')}".strip(), item) for item in items]
    found = [item for each in types for kind, item in typed if kind == each and _is_single(item)]
    return [item for item in found if not item.get("statistic")] or found


def _is_single(item: Element) -> bool:
    return item.get("representation") not in ("TIME_SERIES", "DATA_SET", "TABLE")


def _named(items: list[Element], name: str) -> Element:
    known = {item.get(key, ""): item for key in ("name", "id") for item in reversed(items)}
    if name not in known:
        close = get_close_matches(name, known, n=1)
        advice = f"did you mean {close[0]!r}?" if close else "the agent's /probe page lists them"
        raise MismatchError(f"the device has no data item {name!r}; {advice}")
    if not _is_single(known[name]):
        kind = known[name].get("representation")
        raise MismatchError(f"the data item {name!r} is a {kind}; name one with a single value")
    return known[name]


def _spindle_loads(device: Element, speeds: list[Element]) -> list[Element]:
    """Axes report a load too, but only a spindle has a speed beside it."""
    components = (_values(list(each)) for each in device.iterfind(".//{*}DataItems"))
    turning = set(speeds)
    spindles = (items for items in components if not turning.isdisjoint(items))
    return [load for items in spindles for load in _of_type(items, ["LOAD"])]


def _ids(items: list[Element]) -> list[str]:
    return [item.attrib["id"] for item in items]
