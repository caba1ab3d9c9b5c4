"""Real controls' recordings, played to the account of a control in their own time."""

import csv
import gzip
from datetime import datetime
from itertools import groupby

from tests.support.controls import Bench

POLL_S = 0.2
_DISORDER_S = 5
_OFF_S = 600
"""A longer silence in a log is a break in the recording."""


def shdr_rows(path):
    with gzip.open(path, "rt") as lines:
        for instant, *fields in (line.rstrip("\n").split("|") for line in lines):
            if len(fields) == 2:
                yield instant, *fields


def okuma_rows(path):
    """With the feed in millimetres a second, as an agent converts it."""
    with path.open() as file:
        for instant, name, value in list(csv.reader(file))[1:]:
            is_feed = name == "p1Fact" and value != "UNAVAILABLE"
            yield instant, name, float(value) / 60 if is_feed else value


def played(probe, rows, polled=False, **control):
    """`polled` also asks five times a second between the changes, as the feed does."""
    bench, last_s, values = Bench(probe=probe.read_bytes(), **control).start(), None, {}
    for instant, together in groupby((it for it in rows if it[1] in bench.keys), lambda it: it[0]):
        now_s = datetime.fromisoformat(instant).timestamp()
        changes = {name: value for _, name, value in together}
        values |= changes
        if last_s and 0 < last_s - now_s < _DISORDER_S:
            now_s = last_s
        wait_s, last_s = now_s - (last_s or now_s), now_s
        if wait_s < 0 or (polled and wait_s > _OFF_S):
            bench.wait(5).start("another recording", **values)
        else:
            polls = int(wait_s / POLL_S) if polled else 0
            bench.wait(polls * POLL_S).show(wait_s - polls * POLL_S, **changes)
    return bench.wait(5)
