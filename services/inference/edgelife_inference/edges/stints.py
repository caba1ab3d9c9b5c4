"""Which job each stretch of a tool's odometer belongs to."""

from itertools import pairwise

from msgspec import Struct

from edgelife_inference.edges.odometer import Work

_MOST_STINTS = 64


class Stints(Struct):
    starts: list[tuple[str, Work]] = []
    """Each job that the tool went into, with the odometer then."""

    @property
    def job(self) -> str:
        return self.starts[-1][0] if self.starts else ""

    def enter(self, job: str, at: Work, boundaries: list[Work]) -> None:
        """`boundaries` are those of the edges on record, which no work is moved across."""
        self.starts.append((job, at if self.starts else Work()))
        if len(self.starts) > _MOST_STINTS + 4 * len(boundaries):
            merged: list[tuple[str, Work]] = []
            for start, end in pairwise([*boundaries, at]):
                for each, work in self.between(start, end).items():
                    merged.append((each, start))
                    start += work
            self.starts = [*merged, (job, at)]

    def between(self, start: Work, end: Work) -> dict[str, Work]:
        """The work done in each job, with the latest job last."""
        done: dict[str, Work] = {}
        for (job, began), (_, ended) in pairwise([*self.starts, ("", end)]):
            if work := ended.within(start, end).since(began.within(start, end)):
                done[job] = done.pop(job, Work()) + work
        return done
