"""Keeps people's text in an exported CSV from being run as a formula."""

import re

FORMULA_START = r"^(\s*[=+\-@]|[\t\r\n])"
"""Written so that both Python and Polars read it."""


def inert(text: str) -> str:
    return f"'{text}" if re.match(FORMULA_START, text) else text
