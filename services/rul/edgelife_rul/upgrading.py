"""Turns the rul stage's snapshot of release 0.1.0 into the present one, as plain data."""

from typing import Any

from edgelife.upgrading import estimate_from_version_1, story_from_version_1

Plain = dict[str, Any]


def from_version_1(machine: Plain) -> Plain:
    alarms = [entry["alarm"] for entry in machine["alarms"]["entries"].values()]
    tools = {name: _tool(tool, alarms) for name, tool in machine["tools"].items()}
    return machine | {"tools": tools, "activity": machine["vitals"]}


def _tool(tool: Plain, alarms: list[list[Any]]) -> Plain:
    """Version 1 kept an edge's last reading, its unwatched time and the pace only here."""
    life, earlier = tool["life"], tool["earlier"]
    lives = [each for each in (earlier, life) if each]
    inherited = {
        "readings": [
            [each["edge"][0], each["edge"][2] + reading[0], reading[1]]
            for each in lives
            if (reading := each["belief"]["reading"])
        ],
        "part_cut_s": tool["pace"]["per_part_s"],
        "unwatched_s": {each["edge"][0]: each["blind_s"] for each in lives},
    }
    return tool | {
        "life": _edge_in_use(life),
        "earlier": earlier and _edge_in_use(earlier),
        "latch": {"level": life["warned"]},
        "inherited": inherited,
        "estimate": tool["estimate"] and estimate_from_version_1(tool["estimate"], alarms),
    }


def _edge_in_use(life: Plain) -> Plain:
    reading = life["belief"]["reading"]
    return life | {
        "story": story_from_version_1(life["edge"], life["age_s"]),
        "reading": reading and ["", 0, reading[0], [reading[1]], ""],
    }
