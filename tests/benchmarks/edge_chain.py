"""The whole chain, with `daq,features` in one process as on an edge PC."""

from tests.benchmarks import lathe, models
from tests.benchmarks.layouts import assert_agree, chain_of, cores_a_lathe, features_of
from tests.benchmarks.results import Figure, at_least

_STAGES = ("daq,features", "inference", "rul")
_NAME, _UNIT = "Whole chain, features at the edge", "lathes a core"


def measure(bench):
    model, settings = models.bigru(), lathe.plant_settings(bench.scaled(40))
    with chain_of(bench, "edgelife", settings, model, _STAGES) as chain:
        cores, features = cores_a_lathe(chain), features_of(chain)
    yield Figure("edge daq,features", cores["daq,features"])
    ours = 1 / sum(cores[stage] for stage in _STAGES)
    yield at_least(_NAME, ours, _UNIT, 200)

    with chain_of(bench, "tuned", settings, model, _STAGES) as chain:
        cores = cores_a_lathe(chain)
        assert_agree(features, features_of(chain))
    tuned = 1 / sum(cores[stage] for stage in _STAGES)
    yield at_least(f"{_NAME}: 3 times tuned", ours, _UNIT, 3 * tuned, tuned)
