"""`edgelife info` and `edgelife features`: a look into one recording."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

Rate = Annotated[
    float | None, typer.Option(metavar="HZ", help="The sampling rate, if the file does not say.")
]


@app.command()
def info(
    file: Path,
    rate: Rate = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List a recording's channels, with their units, rates and lengths."""
    from edgelife_daq.recordings import open_recording

    channels = open_recording(file, rate).channels
    if as_json:
        print(json.dumps({"channels": [asdict(channel) for channel in channels]}))
    else:
        rows = [("name", "unit", "rate_hz", "samples", "seconds")]
        for each in channels:
            rate_hz = f"{each.rate_hz:.10g}" if each.rate_hz else "unknown"
            seconds = f"{each.samples / each.rate_hz:.6g}" if each.rate_hz else ""
            rows.append((each.name, each.unit or "", rate_hz, str(each.samples), seconds))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
    if not all(channel.rate_hz for channel in channels):
        typer.echo(f"{file} shows no even sampling rate; give it with --rate HZ", err=True)
