"""By the clock: `edgelife --help`, and from a service's launch until it says that it is ready."""

import statistics
from contextlib import closing

from edgelife_cli.services import SERVICES
from tests.benchmarks import lathe
from tests.benchmarks.results import at_most, clock_s
from tests.support.command_line import edgelife
from tests.support.floor import force_model
from tests.support.plants import Shop


def measure(bench):
    help_s = statistics.median(clock_s(edgelife, "--help") for _ in range(5))
    yield at_most("`edgelife --help`", help_s, "s", 0.3)

    with closing(Shop(bench.folder, lathe.plant_settings(1), bench.brokers)) as shop:
        shop.publish("turning", force_model())

        def ready_s(service):
            spent_s = clock_s(lambda: shop.run(service).logged(f"{service} is ready"))
            shop.services[-1].stop()
            return spent_s

        ready_s("rul")  # creates the topics
        medians_s = {
            service: statistics.median(ready_s(service) for _ in range(bench.scaled(3)))
            for service in reversed(SERVICES)
        }
    slowest = max(medians_s, key=medians_s.get)
    yield at_most(f"The slowest service to be ready ({slowest})", medians_s[slowest], "s", 3)
