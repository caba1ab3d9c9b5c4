"""A tool's settings as people write them, under the plant file's keys."""

from collections.abc import Mapping

from msgspec.structs import fields
from pydantic import ValidationError

from edgelife.messages import JobLife, ToolSettings
from edgelife.plant.schema import Tool
from edgelife.tooling.catalogue import EDITABLE
from edgelife.units import spoken_duration

Setting = int | float | str | None

KEYS = {Tool.model_fields[name].alias or name: name for name in EDITABLE}
"""The field of `ToolSettings` for each key that people may set."""
_KEY_OF = {name: key for key, name in KEYS.items()}


def parse_changes(typed: Mapping[str, Setting]) -> dict[str, Setting]:
    """Turns `{"limit": "250um"}` into the changes of an `EditTool`. Raises ValueError.

    None or empty text takes a setting away.
    """
    if unknown := typed.keys() - KEYS.keys():
        raise ValueError(f"a tool has no setting {min(unknown)!r}; it has {', '.join(KEYS)}")
    given = {key: value for key, value in typed.items() if value not in (None, "")}
    try:
        tool = Tool.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{each}: " for each in first["loc"])
        raise ValueError(f"{place}{first['msg'].removeprefix('Value error, ')}") from error
    return {KEYS[key]: getattr(tool, KEYS[key]) if key in given else None for key in typed}


def spoken_setting(name: str, value: Setting) -> str:
    """`name` is the field of `ToolSettings`."""
    if not isinstance(value, int | float):
        return value or "none"
    if name.endswith("_s"):
        return spoken_duration(value)
    return f"{value:.10g} µm" if name.endswith("_um") else f"{value:.10g}"


def spoken_settings(settings: ToolSettings) -> str:
    """Those that are set, with the count in each job."""
    said = [spoken_changes(_set_in(settings))] if _set_in(settings) else []
    said += [f"in {job}: {spoken_changes(_set_in(life))}" for job, life in settings.jobs.items()]
    return "; ".join(said) or "no settings"


def _set_in(settings: ToolSettings | JobLife) -> dict[str, Setting]:
    return {
        each.name: value
        for each in fields(settings)
        if each.name in _KEY_OF and (value := getattr(settings, each.name)) != each.default
    }


def spoken_changes(changes: Mapping[str, Setting]) -> str:
    """Such as "limit 250 µm, grade none"."""
    said = (f"{_KEY_OF[name]} {spoken_setting(name, value)}" for name, value in changes.items())
    return ", ".join(said) or "listed"
