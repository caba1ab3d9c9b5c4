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
            took_s = clock_s(lambda: shop.run(service).logged(f"{service} is ready"))
            shop.services[-1].stop()
            return took_s

        ready_s("rul")  # creates the topics
        spent_s = {service: ready_s(service) for service in reversed(SERVICES)}
    slowest = max(spent_s, key=spent_s.get)
    yield at_most(f"The slowest service to be ready ({slowest})", spent_s[slowest], "s", 3)
