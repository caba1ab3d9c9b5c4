"""The whole chain, a service a process, with raw signals over Kafka."""

import numpy as np

from tests.benchmarks import lathe, models
from tests.benchmarks.layouts import assert_agree, chain_of, cores_a_lathe, features_of
from tests.benchmarks.results import Figure, at_least, at_most, reported

_STAGES = ("daq", "features", "inference", "rul")
_NAME, _UNIT = "Whole chain, raw signals over Kafka", "lathes a core"


def measure(bench):
    model, settings = models.bigru(), lathe.plant_settings(bench.scaled(3))
    with chain_of(bench, "edgelife", settings, model, _STAGES) as chain:
        chain.start("bare", contender="bare")
        cores, features = cores_a_lathe(chain), features_of(chain)
    yield from (Figure(f"raw {name}", cores[name]) for name in ("daq", "features", "broker"))
    yield Figure("raw MB/s", sum(map(np.size, lathe.loop()[0].values())) * 4e-6)

    def peer(contender):
        with chain_of(bench, contender, settings, model, _STAGES) as chain:
            their_cores = cores_a_lathe(chain)
            assert_agree(features, features_of(chain))
        return 1 / sum(their_cores[stage] for stage in _STAGES)

    ours_ms, bare_ms = 1000 * cores["features"], 1000 * cores["bare"]
    name = "The features service: 1.3 times a bare aiokafka consumer"
    yield at_most(name, ours_ms, "ms a lathe-second", 1.3 * bare_ms, bare_ms)
    ours, plain = 1 / sum(cores[stage] for stage in _STAGES), peer("plain")
    yield at_least(f"{_NAME}: 3 times plain", ours, _UNIT, 3 * plain, plain)
    yield reported(f"{_NAME}: beside tuned", ours, _UNIT, peer("tuned"))
