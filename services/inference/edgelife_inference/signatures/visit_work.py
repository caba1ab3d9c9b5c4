"""The work that a tool does in each visit, which shows even where its cuts cannot be told apart."""

from msgspec import Struct

from edgelife_inference.signatures.whole_cut import WholeCut

_KEPT, _FEWEST = 20, 8
_LITTLE, _LITTLE_IF_COARSE = 0.2, 0.4
"""Of the work that three visits in four exceed."""
_WARY_VISITS = 100


class VisitWork(Struct, array_like=True):
    """Of the visit under way. Work is the area under the load."""

    cut_s: float = 0.0
    span_s: float = 0.0
    """From its beginning to the end of its last cut."""
    work: float = 0.0
    earlier: list[tuple[float, float]] = []
    """The span and the work of each of the latest sound visits."""
    idle_visits: int = 0
    wary: int = 0
    """For so many visits, it takes twice as many idle ones, since one has come alone."""

    def add(self, cut: WholeCut) -> None:
        self.cut_s += cut.length_s
        self.span_s += cut.after_s + cut.length_s
        self.work += cut.level * cut.length_s

    def end(self, air_s: float, is_coarse: bool) -> bool:
        """Whether it has now run its time and done little work, visit after visit."""
        span_s, work = self.span_s, self.work
        self.cut_s = self.span_s = self.work = 0.0
        usual = sorted(self.earlier, key=lambda each: each[1])[len(self.earlier) // 4 :]
        little = _LITTLE_IF_COARSE if is_coarse else _LITTLE
        if len(self.earlier) < _FEWEST or work >= little * usual[0][1]:
            self.wary = _WARY_VISITS if self.idle_visits == 1 else max(0, self.wary - 1)
            self.earlier, self.idle_visits = [*self.earlier[1 - _KEPT :], (span_s, work)], 0
        elif span_s + air_s >= 0.7 * min(each_s for each_s, _ in usual):
            self.idle_visits += 1
            return self.idle_visits == (4 if self.wary else 2)
        return False
