"""A value in a message: the whole payload, or a field of its JSON."""

import json
from typing import Any

from edgelife_daq.control.items import as_text


def parsed(payload: bytes) -> Any:
    """JSON where it is that, and otherwise text. None if it is empty or neither."""
    try:
        text = payload.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None if text[:1] in ("", "{", "[") else text


def field_of(document: Any, field: str) -> str | None:
    """`field` is keys and list indexes joined by dots, or empty for the document itself."""
    for step in filter(None, field.split(".")):
        if isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        else:
            document = document.get(step) if isinstance(document, dict) else None
    return as_text(document)
