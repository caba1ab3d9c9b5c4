"""The topics of Ladder99's driver for Fanuc controls: fanuc/MACHINE/KIND/PATH."""

from collections.abc import Mapping
from typing import Any

from edgelife_daq.control.items import Item, Roles
from edgelife_daq.control.link import MismatchError
from edgelife_daq.control.mqtt.payloads import field_of

ROOT = "fanuc"
_WHY = "Ladder99's driver puts it there"
# Each role's kind of topic and field, best first. Its releases differ.
_FIELDS = {
    "tool": [("tool", "tool"), ("state", "modal.t")],
    "execution": [("state", "execution")],
    "feed_override": [("state", "override.feed")],
    "program": [("production", f"program.{each}name") for each in ("selected.", "executing.", "")],
    "block": [("production", "program.executing.sequence")],
    "parts": [("production", "pieces.produced"), ("production", "pieces.produced_life")],
}


def machine_among(topics: Mapping[str, Any], wanted: str | None) -> str:
    """Empty if the driver has published nothing."""
    names = sorted({each.split("/")[1] for each in topics if each.startswith(f"{ROOT}/")})
    if len(names) > 1 and not wanted:
        raise MismatchError(f"set `device` to one of the broker's: {', '.join(names)[:500]}")
    return wanted or next(iter(names), "")


def heartbeat(machine: str) -> str:
    """The driver publishes there after each poll of the control, whatever has changed."""
    return f"{ROOT}/{machine}/sweep"


def is_online(sweep: Any) -> bool:
    return field_of(sweep, "state.data.online") != "False"


def offered_paths(documents: Mapping[str, Any], machine: str) -> list[Roles]:
    paths: dict[str, dict[str, list[str]]] = {}
    for topic in sorted(each for each in documents if each.startswith(f"{ROOT}/{machine}/")):
        kind, path, *_ = [*topic.split("/")[2:], "1"]
        if kind in ("tool", "state", "production", "spindle"):
            paths.setdefault(path if path.isdecimal() else "1", {}).setdefault(kind, []).append(
                topic
            )
    return [_roles(documents, paths[path]) for path in sorted(paths, key=int)]


def _roles(documents: Mapping[str, Any], topics: dict[str, list[str]]) -> Roles:
    def item(topic: str, field: str, **habits: Any) -> tuple[Item, ...]:
        is_there = field_of(documents[topic], f"state.data.{field}") is not None
        return (Item(f"{topic}#state.data.{field}", _WHY, **habits),) if is_there else ()

    roles: Roles = {"speed": (), "load": ()}
    for role, places in _FIELDS.items():
        habits = {"t_word": None} if role == "tool" else {}
        found = (item(it, field, **habits) for kind, field in places for it in topics.get(kind, ()))
        roles[role] = next(filter(None, found), ())
    for topic in topics.get("spindle", ()):
        roles["speed"] += item(topic, "speed")
        roles["load"] += item(topic, "load", speed=f"{topic}#state.data.speed")
    return {role: items for role, items in roles.items() if items}
