"""What every host measures. Labels are services, topics and partitions, never machines."""

from prometheus_client import Counter, Gauge, Histogram

RECORDS_READ = Counter("edgelife_records_read", "Records taken in", ["service", "topic"])
RECORDS_WRITTEN = Counter("edgelife_records_written", "Records given out", ["service", "topic"])
DEAD_LETTERS = Counter("edgelife_dead_letters", "Records set aside as unusable", ["service"])
GAPS = Counter("edgelife_gaps", "Stretches of lost signal or lost log", ["service"])
OUTAGES = Counter("edgelife_outages", "Times that a dependency was away", ["service"])
READY = Gauge("edgelife_ready", "1 while the service has all that it depends on", ["service"])
LAG = Gauge("edgelife_lag_records", "Records not yet read", ["service", "topic", "partition"])
SPOOL_BYTES = Gauge("edgelife_spool_bytes", "What the spool holds")
SPOOL_LIMIT_BYTES = Gauge("edgelife_spool_limit_bytes", "What the spool may hold")
LATENCY = Histogram(
    "edgelife_latency_seconds",
    "From a batch's first record's own time until the service has written what follows from it",
    ["service"],
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300),
)
SNAPSHOT_BYTES = Histogram(
    "edgelife_snapshot_bytes",
    "One machine's saved state",
    ["stage"],
    buckets=(2**12, 2**14, 2**16, 2**18, 2**20),
)


def declare(service: str) -> None:
    """A counter that first appears at 1 shows no increase, so each starts at 0."""
    for counter in (DEAD_LETTERS, GAPS, OUTAGES):
        counter.labels(service)
