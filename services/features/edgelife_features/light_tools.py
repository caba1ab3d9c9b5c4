"""Ages a tool that runs in cycle after cycle, but is too light to move the load."""

from msgspec import Struct

from edgelife.plant.schema import MAX_TOOLS

_VISITS_KEPT = 3
_SLACK = 1.5
_CUT_CREDIT, _LEAST_CREDIT, _MOST_CREDIT = 3, -6, 30
"""A visit with no cut costs 1, so a tool is light if under one visit in four shows a cut."""


class LightTools(Struct, array_like=True):
    """A visit lasts until the tool is changed or a part is finished."""

    tool: str = ""
    parts: int | None = None
    visit_s: float = 0.0
    visits_s: dict[str, list[float] | None] = {}
    """By tool: how long its last visits with no cut ran; None if each has had one."""
    credits: dict[str, int] = {}
    """By tool, and above 0 for one that shows its cuts. A stray jolt does not make it such."""
    visit_has_cut: bool = False

    def age_s(self, tool: str, parts: int | None, running_s: float, cut: bool) -> float:
        """The running time of a light tool from its second visit, up to the usual length."""
        if (tool, parts) != (self.tool, self.parts):
            self._end_visit()
            self.tool, self.parts, self.visit_s, self.visit_has_cut = tool, parts, 0.0, False
        if cut and not self.visit_has_cut:
            self.credits[tool] = min(self._credit(tool) + _CUT_CREDIT, _MOST_CREDIT)
            self.visits_s.setdefault(tool, None)
            self.visit_has_cut = True
        self.visit_s += running_s
        visits_s = None if self.has_cut(tool) else self.visits_s.get(tool)
        return running_s if visits_s and self.visit_s <= _SLACK * max(visits_s) else 0.0

    def has_cut(self, tool: str) -> bool:
        return self._credit(tool) > 0

    def _credit(self, tool: str) -> int:
        """Release 0.2.0 saved no credits, and marked a tool that had cut by None alone."""
        return self.credits.get(tool, _MOST_CREDIT if self.visits_s.get(tool, []) is None else 0)

    def _end_visit(self) -> None:
        tool = self.tool
        if self.visit_s and not self.visit_has_cut:
            self.credits[tool] = max(self._credit(tool) - 1, _LEAST_CREDIT)
            self.visits_s[tool] = [*(self.visits_s.get(tool) or ()), self.visit_s][-_VISITS_KEPT:]
        if len(self.visits_s) > MAX_TOOLS:
            oldest = next(iter(self.visits_s))
            del self.visits_s[oldest]
            self.credits.pop(oldest, None)
