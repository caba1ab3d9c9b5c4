"""Turns the inference stage's snapshot of release 0.1.0 into the present one, as plain data."""

import struct
from typing import Any

from edgelife.tooling.ids import station_key, station_of
from edgelife_inference.models.upgrading import serving_from_version_1

Plain = dict[str, Any]

_LONGEST_PART_NS = 3600 * 10**9


def from_version_1(machine: Plain) -> Plain:
    ledgers = {
        name: _ledger(tool["ledger"])
        for name, tool in machine["tools"].items()
        if tool["ledger"]["edges"]  # a refused command left one with none
    }
    # Version 1 did not know which tools make a part. Those used of late are taken to.
    tallies = [ledger["tally"] for ledger in ledgers.values()]
    latest_ns = max((tally["used_ns"] for tally in tallies), default=0)
    for tally in tallies:
        tally["in_last_part"] = tally["used_ns"] > latest_ns - _LONGEST_PART_NS
    spellings = {station_key(station_of(name)): station_of(name) for name in ledgers}
    sent = {key: [time_ns, [time_ns]] for key, time_ns in machine["command_ids"].items()}
    return {
        "seq": machine["seq"],
        "feeders": [[{0: machine["high_water"]}]],
        "watching": {"clock": [machine["last_ns"]]},
        "command_ids": {"sent": sent},
        "tools": {"ledgers": ledgers, "catalogue": {"spellings": spellings}},
        "serving": serving_from_version_1(machine),
    }


def _ledger(ledger: Plain) -> Plain:
    """Version 1 counted no parts here, so all its cutting time is yet to be turned into parts."""
    cut_s, marks = ledger["odometer"]["reading_s"], ledger["odometer"]["marks"]
    pairs = list(struct.iter_unpack("<dd", marks))
    reasons = [None, *(edge[7] for edge in ledger["edges"])]
    return {
        "tool": ledger["tool"],
        "odometer": {
            "cut_s": cut_s,
            "marks": b"".join(struct.pack("<dddd", *pair, 0, 0) for pair in pairs),
        },
        "changes": list(map(_change, ledger["edges"], reasons)),
        "tally": {"uncounted_s": cut_s, "used_ns": int(pairs[-1][0] * 1e9) if pairs else 0},
        "has_worked": cut_s > 0,
        "last_seen": int(pairs[-1][0] * 1e6) if pairs else 0,
    }


def _change(edge: list[Any], reason: str | None) -> Plain:
    edge_id, _, start_s, started_ns, known_age, *_ = edge
    return {
        "edge": edge_id,
        "at": [start_s],
        "time_ns": started_ns,
        "clock_ns": started_ns,
        "reason": reason,
        "declarations": [[edge_id, "", "person"]] if known_age else [],
        "known_age": known_age,
    }
