"""The models' part of an earlier snapshot, as plain data."""

from typing import Any


def serving_from_version_1(machine: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept each tool's models beside its ledger. `machine` is the whole snapshot."""
    tools = {name: _tool(tool) for name, tool in machine["tools"].items()}
    return {"labels": machine["labels"], "tools": tools}


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    *_, earlier_edge, edge = ["", "", *(edge[0] for edge in tool["ledger"]["edges"])]
    kept = {key: value for key, value in tool["serving"].items() if key != "wanted"}
    return kept | {
        "edge": edge,
        "earlier_edge": earlier_edge,
        "introduced": tool["introduced"],
        "refused": tool["refused"],
    }
