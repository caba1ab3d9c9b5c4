"""`edgelife info` and `edgelife features`: a look into one recording."""

import csv
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edgelife.errors import UserError
from edgelife.spreadsheets import inert
from edgelife_cli.options import AsJson, Ignored, Rate, TimeColumn
from edgelife_cli.terminal import printable

app = typer.Typer()

MAX_WINDOW_S = 86_400


@app.command()
def info(
    file: Path,
    rate: Rate = None,
    time: TimeColumn = None,
    ignore: Ignored = None,
    as_json: AsJson = False,
) -> None:
    """List a recording's channels, with their units, rates and lengths."""
    from edgelife_daq.recordings import open_recording

    channels = open_recording(file, rate, time, ignore).channels
    if as_json:
        listed = [
            {key: value for key, value in asdict(each).items() if value or key != "start_s"}
            for each in channels
        ]
        print(json.dumps({"channels": listed}))
    else:
        rows = [("name", "unit", "rate_hz", "samples", "seconds")]
        for each in channels:
            rate_hz = f"{each.rate_hz:.10g}" if each.rate_hz else "unknown"
            seconds = f"{each.samples / each.rate_hz:.6g}" if each.rate_hz else ""
            if each.start_s:
                seconds += f" from {each.start_s:.6g}"
            name, unit = printable(each.name), printable(each.unit or "")
            rows.append((name, unit, rate_hz, str(each.samples), seconds))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
    if not all(channel.rate_hz for channel in channels):
        cure = "give it with --rate HZ, or name the time's column with --time COL"
        typer.echo(f"{file} shows no even sampling rate; {cure}", err=True)


@app.command()
def features(
    file: Path,
    rate: Rate = None,
    time: TimeColumn = None,
    ignore: Ignored = None,
    window: Annotated[float, typer.Option(metavar="SECONDS", help="The window's length.")] = 1.0,
) -> None:
    """Print CSV with the features of every whole window of a recording, cutting or not."""
    from edgelife_daq.recordings import open_recording
    from edgelife_daq.recordings.blocks import recording_records

    recording = open_recording(file, rate, time, ignore)
    if checked_window_s(window) * max(recording.rates_hz.values()) < 1:
        raise UserError(f"{file} has no sample in a window of {window:g} s; raise --window")

    from rich.console import Console
    from rich.progress import Progress

    from edgelife_features.plain import plain_windows
    from edgelife_features.statistics import FEATURES

    channels = [channel for own in recording.tasks.values() for channel in own]
    names = [f"{channel}_{feature}" for channel in channels for feature in FEATURES]
    csv.writer(sys.stdout, lineterminator="\n").writerow(["start_s", *map(inert, names)])
    line = "%.12g" + ",%.9g" * len(names) + "\n"
    records, count = recording_records(recording, "recording", 0, filled=True), 0
    with Progress(
        console=Console(stderr=True), redirect_stdout=False, disable=sys.stdout.isatty()
    ) as progress:
        bar = progress.add_task("features", total=recording.about_s)
        for starts_s, values in plain_windows(records, recording.tasks, window):
            rows = zip(starts_s.tolist(), values.reshape(len(values), -1).tolist(), strict=True)
            sys.stdout.write("".join(line % (at, *row) for at, row in rows).replace("nan", ""))
            progress.update(bar, completed=starts_s[-1] + window)
            count += len(starts_s)
        progress.update(bar, completed=recording.about_s)
    if not count:
        typer.echo(f"{file} is shorter than a window of {window:g} s; lower --window", err=True)


def checked_window_s(window_s: float) -> float:
    if not 0 < window_s <= MAX_WINDOW_S:
        raise UserError(f"--window is {window_s:g}; give seconds, above 0 and up to {MAX_WINDOW_S}")
    return window_s
