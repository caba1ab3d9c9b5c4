"""The board, the reports and a model swap, as rows. Each can also be run by itself."""

from tests.benchmarks import board, history, swap
from tests.benchmarks.results import Row, at_most


def measure_board(bench):
    slowest_ms = max(clock_ms for clock_ms, _ in board.measure().values())
    name = "Board and API, 1,000 machines of 12 tools: the slowest page, p95"
    yield at_most(name, slowest_ms, "ms", 200)


def measure_reports(bench):
    yield _as_row(history.reporting(bench.folder / "plant", machines=bench.scaled(30)))


def measure_swap(bench):
    yield _as_row(swap.measure(bench.folder, bench.brokers))


def _as_row(fields):
    return Row(**fields | {"name": fields["name"].capitalize()})
