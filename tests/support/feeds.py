"""Runs a machine's feeds as the daq service does, and gathers their records."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from edgelife_daq.sources import feeds_for


def only(kind, records):
    return [record for record in records if isinstance(record, kind)]


class Gathered(list):
    def until(self, condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            for job in self.jobs:
                if job.done():
                    job.result()
            assert time.monotonic() < deadline_s, "the feed never got there"
            time.sleep(0.01)


@contextmanager
def gathering(machine, machine_id="lathe", state=None):
    records, stop = Gathered(), threading.Event()

    def gather(feed):
        for record in feed(stop):
            records.append(record)

    with ThreadPoolExecutor() as pool:
        feeds = feeds_for(machine_id, machine, state)
        records.jobs = [pool.submit(gather, feed) for feed in feeds]
        try:
            yield records
        finally:
            stop.set()
    for job in records.jobs:
        job.result()
