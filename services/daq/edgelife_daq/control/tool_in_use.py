"""Names the tool in use, without the habits of the control that reports it."""

import re

from edgelife.messages import SECOND_NS
from edgelife.plant import Machine
from edgelife.tooling.ids import on_path, tool_id
from edgelife_daq.control.items import Item, plain

_SISTER_LAG_NS = SECOND_NS


class ToolInUse:
    """A number goes blank while the turret moves, and its sister comes a moment before or after."""

    def __init__(self) -> None:
        self.is_certain = False
        """False between two tools, while the name is still that of the last."""
        self._number: str | None = None
        self._sister: str | None = None
        self._half_changed_ns: int | None = None

    def update(self, number: str | None, sister: str | None, now_ns: int) -> str | None:
        """None stands for unknown, in and out."""
        if number is None:
            self._number = self._sister = self._half_changed_ns = None
        elif number:
            new_number, new_sister = number != self._number, bool(sister) and sister != self._sister
            if not (new_number or new_sister):
                self._half_changed_ns = None
            elif (new_number and new_sister) or sister is None or self._has_waited(now_ns):
                self._number, self._sister, self._half_changed_ns = number, sister, None
        self.is_certain = bool(number) and self._half_changed_ns is None
        return self._number and with_sister(self._number, self._sister or "")

    def _has_waited(self, now_ns: int) -> bool:
        if self._half_changed_ns is None:
            self._half_changed_ns = now_ns
        return self._number is None or now_ns - self._half_changed_ns >= _SISTER_LAG_NS


def with_sister(station: str, sister: str) -> str:
    """Some controls make an asset of their serial and the number. It tells no sisters apart."""
    restates = re.fullmatch(rf"(.*\.)?0*{re.escape(station)}", sister)
    return station if restates else tool_id(station, sister)


def station(text: str, item: Item, machine: Machine, path: str) -> str:
    """Empty for no tool."""
    text = plain(text)
    if not re.fullmatch(r"[Tt]?\d+", text):
        return "" if re.fullmatch(r"-[\d.]+", text) else text
    word = int(text.lstrip("Tt"))
    number, offset = divmod(word, 100)
    if item.t_word is None:
        # T0101, T0100 and T0111 are station 1, unless the plant file lists a tool of that number.
        fits = offset == 0 or (offset >= number and (offset - number) % 10 == 0)
        is_word = fits and machine.tool_name(on_path(text, path)) not in machine.tools
    else:
        is_word = item.t_word
    return str(number) if is_word and number else text if word else ""
