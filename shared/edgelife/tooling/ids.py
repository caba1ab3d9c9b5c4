"""How a tool is named: "T4" is a station, and "T4/A7" one of the sister tools that share it."""

import re

_SISTER_MARK = "/"


def tool_id(station: str, sister: str = "") -> str:
    return f"{station}{_SISTER_MARK}{sister}" if sister else station


def station_of(tool: str) -> str:
    return tool.partition(_SISTER_MARK)[0]


def sister_of(tool: str) -> str:
    """Empty for a tool that is known by its station alone."""
    return tool.partition(_SISTER_MARK)[2]


def station_key(station: str) -> str:
    """The same for every spelling of one station, such as "T4", "t04" and "4"."""
    return re.sub(r"^t?0*(?=\d+$)", "", station.strip().casefold())
