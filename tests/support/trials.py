"""A run of the chain, set beside what truly happened, whichever way the signals were made."""

from dataclasses import dataclass

import numpy as np

from edgelife.messages import SECOND_NS
from tests.support.production import Run
from tests.support.windowing import at


@dataclass
class Trial:
    run: Run
    parts: int
    part_s: float
    cut_s: dict[str, float]
    """By tool, in contact."""
    incidents: list[tuple[str, int]]
    """Each one's tool and time."""

    @classmethod
    def simulated(cls, run):
        truth, cut_s = run.truth, {}
        for cut in truth.cuts:
            cut_s[cut.tool] = cut_s.get(cut.tool, 0) + cut.contact_s(cut.end_ns)
        part_s = (truth.parts[-1].end_ns - truth.parts[0].start_ns) / len(truth.parts) / SECOND_NS
        incidents = [(each.tool, each.time_ns) for each in truth.incidents]
        return cls(run, len(truth.parts), part_s, cut_s, incidents)

    @classmethod
    def bare(cls, machine, run):
        incidents = [("T1", at(each_s)) for each_s in machine.incidents_s]
        return cls(run, len(machine.parts_s), machine.part_s, {"T1": machine.cut_s}, incidents)

    @property
    def inferred(self):
        edges = (story.edge for each in self.run.predictions for story in each.stories)
        return list({edge.id: edge for edge in edges if edge.origin == "signals"}.values())

    def age_errors(self):
        return [self.run.cut_s(tool) / cut_s - 1 for tool, cut_s in self.cut_s.items()]

    def delays_s(self):
        """From each incident to the breakage alarm of its tool."""
        alarms = self.run.raised("breakage")
        return [
            min(
                (e.time_ns - ns for e in alarms if e.tool == tool and e.time_ns > ns),
                default=np.inf,
            )
            / SECOND_NS
            for tool, ns in self._followed_by(parts=3)
        ]

    def news_of_changes(self):
        """For each incident, the events that tell of it as a change, within eight parts."""
        return [
            {
                each.kind
                for each in self.run.events
                if each.tool == tool and 0 < each.time_ns - ns < 9 * self.part_s * SECOND_NS + 20e9
            }
            & {"new_edge", "edge_changed"}
            for tool, ns in self._followed_by(parts=8)
        ]

    def inferred_beyond(self, parts):
        """The inferred edges that did not begin within so many parts of a true change."""
        slack_ns = (parts * self.part_s + 20) * SECOND_NS
        return [
            edge
            for edge in self.inferred
            if not any(
                tool == edge.tool and abs(ns - edge.started_ns) < slack_ns
                for tool, ns in self.incidents
            )
        ]

    def _followed_by(self, parts):
        last_ns = self.run.windows[-1].time_ns - parts * self.part_s * SECOND_NS
        return [(tool, ns) for tool, ns in self.incidents if ns < last_ns]


def share(what, outcomes):
    print(f"{what}: {sum(outcomes)} of {len(outcomes)}")
    return np.mean(outcomes)
