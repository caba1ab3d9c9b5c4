"""Turns the records of release 0.1.0, wire version 1, into the present ones, as plain data."""

from typing import Any

Plain = list[Any]
"""A record's tag and fields, or a value's fields."""

_WEAR_ALARMS = ("breakage", "change_now", "change_soon")


def record_from_version_1(record: Plain) -> Plain:
    """Other records have only gained fields at their ends, which have defaults."""
    match record:
        case ["Estimate", *_]:
            return estimate_from_version_1(record, [])
        case ["Status", *head, estimates, alarms, receipts]:
            estimates = [estimate_from_version_1(each, alarms) for each in estimates]
            return ["Status", *head, estimates, alarms, receipts]
        case ["Outcome", *head, command, edges, odometer_s, refusal]:
            stories = [_story_in_outcome(edge, command, odometer_s) for edge in edges]
            tool = edges[0][1] if edges else ""
            return ["Outcome", *head, command, refusal, stories, [], "", tool]
    return record


def estimate_from_version_1(estimate: Plain, alarms: list[Plain]) -> Plain:
    """Adds its condition, when it is due, and the share that is used."""
    edge, age_s, _, rul_s, _, _, change_in_s = estimate[4:11]
    kinds = [each[1] for each in alarms if each[2] in ("", edge[1]) and each[3] != "returned"]
    unworn = "check" if kinds else "good" if rul_s else "unknown"
    condition = next((kind for kind in _WEAR_ALARMS if kind in kinds), unworn)
    if not rul_s:
        return [*estimate, condition]
    used = age_s / (age_s + rul_s[0]) if rul_s[0] else 1.0
    return [*estimate, condition, (change_in_s or rul_s)[1 if edge[4] else 0], used]


def story_from_version_1(edge: Plain, age_s: float, readings: Plain | None = None) -> Plain:
    nothing_else: Plain = ["", None, None, False, []]
    return [edge, readings or [], *nothing_else, age_s, 0.0, [], 0.0, 0, False, False, True]


def _story_in_outcome(edge: Plain, command: Plain, odometer_s: float) -> Plain:
    """For an inspection, `odometer_s` was the odometer when the edge was in that state."""
    start_s, end_s = edge[2], edge[5]
    age_s, readings = max(0.0, odometer_s - start_s), []
    if command[0] == "Inspection":
        _, _, _, sent_ns, reading_id, by, _, flutes_um, at_ns, *_ = command
        readings.append([reading_id, at_ns or sent_ns, age_s, flutes_um, by])
    return story_from_version_1(edge, age_s if end_s is None else end_s - start_s, readings)
