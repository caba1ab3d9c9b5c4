"""The board and a model swap, as rows. Each can also be run by itself."""

from tests.benchmarks import board, swap
from tests.benchmarks.results import at_most


def measure_board(bench):
    slowest_ms = max(clock_ms for clock_ms, _ in board.measure().values())
    name = "Board and API, 1,000 machines of 12 tools: the slowest page, p95"
    yield at_most(name, slowest_ms, "ms", 200)


def measure_swap(bench):
    row = swap.measure(bench.folder, bench.brokers)
    yield at_most(row["name"].capitalize(), row["ours"], row["unit"], row["target"])
