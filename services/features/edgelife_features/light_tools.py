"""Ages a tool that runs in cycle after cycle, but is too light ever to move the load."""

from msgspec import Struct

from edgelife.plant.schema import MAX_TOOLS

_VISITS_KEPT = 3
_SLACK = 1.5


class LightTools(Struct, array_like=True):
    """A visit lasts until the tool is changed or a part is finished."""

    tool: str = ""
    parts: int | None = None
    visit_s: float = 0.0
    visits_s: dict[str, list[float] | None] = {}
    """By tool: how long its last visits ran; None once it has been seen to cut."""

    def age_s(self, tool: str, parts: int | None, running_s: float, cut: bool) -> float:
        """The running time, from a tool's second visit without a cut, up to its usual length."""
        if (tool, parts) != (self.tool, self.parts):
            if self.visit_s and (visits_s := self.visits_s.setdefault(self.tool, [])) is not None:
                visits_s[:] = [*visits_s, self.visit_s][-_VISITS_KEPT:]
            self.tool, self.parts, self.visit_s = tool, parts, 0.0
            if len(self.visits_s) > MAX_TOOLS:
                del self.visits_s[next(iter(self.visits_s))]
        if cut:
            self.visits_s[tool] = None
        self.visit_s += running_s
        visits_s = self.visits_s.get(tool)
        return running_s if visits_s and self.visit_s <= _SLACK * max(visits_s) else 0.0

    def has_cut(self, tool: str) -> bool:
        return self.visits_s.get(tool, []) is None
