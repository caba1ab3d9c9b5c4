"""Quantities as people write them. The unit is required, since a guess could be 1000 times off."""

import re
from collections.abc import Mapping

WEAR_UM = {"um": 1.0, "μm": 1.0, "micron": 1.0, "microns": 1.0, "mm": 1000.0, "in": 25_400.0}
_DURATION_S = {
    "ms": 1e-3,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_RATE_HZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6}
_SIZE_BYTES = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}

# No microscope resolves less, and no edge survives more.
_LEAST_WEAR_UM = 2.0
_MOST_WEAR_UM = 5000.0

UNDERCUT_SHARE = 0.6
"""Wear does not heal, so a reading below this share of an earlier one says that it was a slip."""


def wear_um(text: object) -> float:
    """Reads `250um` or `0.25 mm`. Like all here, it raises ValueError with a message for users."""
    return plausible_wear_um(_quantity(text, WEAR_UM, "250um or 0.25mm"))


def duration_s(text: object) -> float:
    return _quantity(text, _DURATION_S, "30s, 15min, 8h or 7d")


def rate_hz(text: object) -> float:
    if isinstance(text, int | float) and not isinstance(text, bool):
        return float(text)
    return _quantity(text, _RATE_HZ, "50kHz")


def size_bytes(text: object) -> int:
    return round(_quantity(text, _SIZE_BYTES, "500MB or 2GB"))


def plausible_wear_um(value_um: float) -> float:
    """Catches millimetres given as micrometres, and the reverse."""
    if value_um < 0:
        raise ValueError("wear is never negative")
    if 0 < value_um < _LEAST_WEAR_UM:
        raise ValueError(f"{value_um:g} µm is too little to measure; is it {value_um:g} mm?")
    if value_um > _MOST_WEAR_UM:
        slip = value_um / 1000
        raise ValueError(f"{slip:g} mm is more wear than an edge survives; is it {slip:g} µm?")
    return value_um


def spoken_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 600:
        return f"{round(seconds / 60, 1):g} min"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _quantity(text: object, units: Mapping[str, float], example: str) -> float:
    found = re.fullmatch(r"(\d{1,15}(?:[.,]\d*)?|[.,]\d+)\s*(\D+)", str(text).strip().casefold())
    if not found or found[2] not in units:
        raise ValueError(f"{text!r} needs a number and a unit, such as {example}")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", found[1]):
        raise ValueError(f"the comma in {text!r} is ambiguous; use a point, or leave it out")
    return float(found[1].replace(",", ".")) * units[found[2]]
