"""LabVIEW's text format: a header for the file, one for each segment, and rows of numbers."""

import re
from collections import defaultdict
from pathlib import Path

from edgelife.errors import UserError
from edgelife.tables.layout import Column
from edgelife_daq.recordings.contents import Contents, Group
from edgelife_daq.recordings.text import Body, read_head

_TIME, _COMMENT = "X_Value", "Comment"
_LATER_HEADERS = re.compile(rb"(?m)^(?!NaN|Inf)[A-Za-z*][^\r\n]*")


def read(path: Path) -> Contents:
    head, scale = read_head(path)
    above = next((n for n, line in enumerate(head, 1) if line.startswith(_TIME.encode())), None)
    if above is None:
        raise UserError(f"{path} has no {_TIME} row; without LabVIEW's header, name it .txt")
    lines = [line.decode("cp1252", errors="replace").rstrip("\r\n") for line in head[:above]]
    separator = lines[-1].removeprefix(_TIME)[:1]
    header = {key: values for key, *values in (line.split(separator) for line in lines)}

    def of_channel(key: str, position: int) -> str:
        return dict(enumerate(header.get(key, []), 1)).get(position, "")

    names = [_TIME, *header[_TIME]]
    columns = [
        Column(at, name if name == _TIME and not at else f"{name} {at}")
        for at, name in enumerate(names)
    ]
    by_step = defaultdict(list)
    for at, name in enumerate(names):
        if name not in ("", _TIME, _COMMENT):
            by_step[of_channel("Delta_X", at).replace(",", ".")].append(at)

    groups = []
    for step_s, own in by_step.items():
        if header.get("X_Columns", ["One"])[0] != "No":
            own.insert(0, max(at for at in range(own[0]) if names[at] == _TIME))
        body = Body(
            path,
            offset=sum(map(len, head[:above])),
            line=above + 1,
            separator=separator,
            width=len(names),
            columns=columns,
            numbers=[columns[at] for at in own],
            decimal_comma=header.get("Decimal_Separator", ["."])[0] == ",",
            interruptions=_LATER_HEADERS if "Yes" in header.get("Multi_Headings", []) else None,
        )
        units = ["s" if names[at] == _TIME else of_channel("Y_Unit_Label", at) for at in own]
        rate_hz = float(f"{1 / float(step_s):.12g}") if step_s and float(step_s) else None
        samples = round(len(head) * scale)
        groups.append(Group([names[at] for at in own], units, rate_hz, samples, body.read, False))
    return Contents(groups)
