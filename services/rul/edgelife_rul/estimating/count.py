"""What the plant's fixed count leaves of an edge: by cutting time, by parts, or by both."""

from typing import NamedTuple

from edgelife.messages import Story


class CountLeft(NamedTuple):
    """Each figure is None if it is not known. What is left is negative once the count is past."""

    left_s: float | None = None
    whole_s: float | None = None
    """What a fresh edge would have in this job."""
    left_parts: float | None = None
    whole_parts: float | None = None


def count_left(story: Story, age_s: float, part_cut_s: float | None) -> CountLeft:
    """Work in other jobs has used its share of their counts, and so the same share of this one."""
    settings, parts = story.settings, story.edge.parts
    share, own_s = 1.0, age_s
    for stint in story.other_jobs:
        if stint.used is not None:
            share, own_s = share - stint.used, own_s - stint.cut_s
            parts = parts and parts - stint.parts
    by_counter = 1 - story.counter_used

    left_s = left_parts = None
    if whole_s := settings.life_s:
        left_s = share * whole_s - own_s
        if story.counter_used:
            left_s = min(left_s, by_counter * whole_s)
    if (whole_parts := settings.life_parts) and parts is not None:
        under_way = max(0.0, age_s - story.counted_s) / part_cut_s if part_cut_s else 0.0
        left_parts = min(share * whole_parts - parts - under_way, by_counter * whole_parts)
    elif whole_parts and part_cut_s:
        left_parts = share * whole_parts - own_s / part_cut_s

    if whole_parts and left_parts is not None and part_cut_s:
        if left_s is None or left_parts * part_cut_s < left_s:
            left_s, whole_s = left_parts * part_cut_s, whole_parts * part_cut_s
        return CountLeft(left_s, whole_s)
    return CountLeft(left_s, whole_s, left_parts, whole_parts)
