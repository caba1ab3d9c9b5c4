"""An edge's conditions that are text. Training and serving must name them alike."""

from edgelife.messages import ToolSettings
from edgelife.plant import Tool


def context_of(machine: str, job: str, settings: Tool | ToolSettings) -> dict[str, str]:
    """One that is not known is left out. The tool's own `conditions` have the last word."""
    context = {"machine": machine, "job": job, "grade": settings.grade, **settings.conditions}
    return {name: value for name, value in context.items() if value}
