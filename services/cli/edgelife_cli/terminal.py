"""Keeps text from a control, a file or another user from steering the terminal."""

import logging


def printable(text: str) -> str:
    """As one line, with a space for each control character."""
    return "".join(each if each.isprintable() else " " for each in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(super().format(record))
